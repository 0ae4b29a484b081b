/* How a helper or a hook ends. The runtime shows what it printed as part of its own error. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

/* Returns main's exit status, having printed one line if `result` is a failure. */
static inline int finish(int result)
{
	autofree char *line = nullptr;

	if (result >= 0)
		return EXIT_SUCCESS;
	line = text_printable(error_text());
	(void)fprintf(stderr, "%s\n", line);
	return EXIT_FAILURE;
}
