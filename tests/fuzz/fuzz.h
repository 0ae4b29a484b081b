/* What the fuzz targets share. Beyond memory errors, each looks for a broken promise. */
#pragma once

#include "oci/config.h"

/* libFuzzer's entry point, which each target defines. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns whether the input was accepted. A refusal must name the file. */
bool fuzz_parse(struct arena *arena, const struct schema *schema, const uint8_t *data, size_t size,
                void *out);

void fuzz_check_process(const struct oci_process *process);

/* Translates the resources for cgroup v1 and v2, and writes nothing. */
void fuzz_check_resources(struct arena *arena, const struct oci_resources *resources);
