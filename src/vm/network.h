/* Gives a microVM the network of its container's namespace. libexec/vmnet/vmnet.h says how. */
#pragma once

#include "container/container.h"

/*
 * An abstract socket, so there is one for each network namespace. The first stand-in holds it and
 * never reads it. The socket that owns the nftables rules is sent to it, and waits in its queue:
 * so the rules go when the stand-in does, however it ends.
 */
#define NETWORK_CLAIM "@agentbox/microvm"

/* Fails if the config names the network namespace that the runtime itself is in. */
[[nodiscard]] int network_check(const struct oci_config *config);

/* In the namespace. Returns the socket, and fails if another microVM has it. */
[[nodiscard]] int network_claim(void);

/* For a created container. It does nothing if the namespace has only a loopback, or a policy. */
[[nodiscard]] int network_connect(struct container *container);

/* Under a network policy, the guest's one link ends in the `inner` namespace instead. */
[[nodiscard]] int network_connect_to_gateway(struct container *container, int inner);
