/* The file that `update --resources` takes. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct arena arena = {};
	struct oci_resources resources = {};

	if (fuzz_parse(&arena, &oci_resources_schema, data, size, &resources))
		fuzz_check_resources(&arena, &resources);
	return 0;
}
