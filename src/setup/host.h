/* What this host and this installation let the caller do. It changes nothing. */
#pragma once

#include "setup/findings.h"

void host_examine(struct findings *findings);
