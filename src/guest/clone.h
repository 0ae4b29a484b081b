/* The guest's side of templates. */
#pragma once

#include <time.h>

#include "base/macro.h"

/* Does once, in a machine that will be saved, what every clone would otherwise do for itself. */
[[nodiscard]] int clone_warm_up(void);

/* Tells the host that the guest is ready. Returns with its own randomness and the right time. */
[[nodiscard]] int clone_awake(void);

/*
 * The greeting took time to arrive, and no NTP corrects the guest's clock. A clock that is behind
 * jumps. One that seems ahead is only slowed, since it may be the message that is late.
 */
void clone_follow_clock(struct timespec host_time);
