/* The guest's side of templates. */
#pragma once

#include <time.h>

#include "base/macro.h"

/* Does once, in a machine that will be saved, what every clone would otherwise do for itself. */
MUST_USE int clone_warm_up(void);

/* Tells the host that the guest is ready. Returns with its own randomness and the right time. */
MUST_USE int clone_awake(void);

/* The clock is late by as long as the greeting took to arrive. A quicker message mends that. */
void clone_catch_up(struct timespec host_time);
