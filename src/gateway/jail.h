/* Leaves the gateway no files, no user of consequence, and no capability but to kill init. */
#pragma once

#include "base/macro.h"

[[nodiscard]] int jail_enter(void);
