/*
 * The guest's network is set up by a script from the host: routing netlink requests, one after
 * another, with settings of /proc/sys among them.
 */
#pragma once

#include <linux/netlink.h>

#include "guest/protocol.h"

enum {
	GUEST_LINK_INDEX = 2, /* the virtio device's, after the loopback */

	/* The type of a message that holds a guest_setting. NLM_F_APPEND adds to a list. */
	GUEST_SETTING = NLMSG_NOOP,
};

struct guest_setting {
	char path[96], value[32]; /* below /proc; both end in NUL */
};

/* When it returns, the interfaces pass packets. */
[[nodiscard]] int network_run_script(struct buffer script);
