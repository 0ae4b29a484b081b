/* The file that `exec --process` takes. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autoarena struct arena arena = {};
	struct oci_process process = {};

	if (fuzz_parse(&arena, &oci_process_schema, data, size, &process))
		fuzz_check_process(&process);
	return 0;
}
