/*
 * What the runtime and the VMM agree on.
 *
 *     agentbox-vmm --kernel FILE --init FILE --cpus N --memory BYTES [--save | --restore]
 *                  [--apparmor PROFILE] [--selinux LABEL]
 *                  [--boot-timeout SECONDS] [--console]
 *
 * The VMM inherits the descriptors below. It exits with 0 as soon as the pidfd fires. Any other
 * end is a failure: it writes one line and then the guest console's last lines to standard error,
 * and exits with 1. It needs /proc to start, and then jails itself.
 *
 * On any connection to the control socket, each request is one message with at most one
 * descriptor, and gets one reply, in order. Requests may be sent before the VMM has started, and
 * none waits for the guest. What a request set up outlives the connection that it came on,
 * but for a share.
 *
 * With --save it serves nobody: it inherits only KVM and an empty file, boots, leaves a template in
 * the file, and exits with 0. With --restore it starts from that template instead of booting.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define VMM_FS_TAG "agentbox"
/* A sync with this group id brings the guest's pages to the host, but not on to the host's disk. */
constexpr uint32_t VMM_GID_NO_DISK = UINT32_MAX - 1;
/* AMD reserves the addresses just below 1 TiB. */
constexpr uint64_t VMM_MAX_MEMORY = UINT64_C(1000) << 30;

enum {
	VMM_KVM_FD = 3,
	VMM_CONTROL_FD = 4,  /* a listening SOCK_SEQPACKET socket */
	VMM_LIFELINE_FD = 5, /* a pidfd */
	VMM_RESTORE_FD = 6,
	VMM_SAVE_FD = 4,

	/* The start of a template is for the runtime to label. The guest's memory is its end. */
	VMM_TEMPLATE_LABEL_SIZE = 4096,
	VMM_TEMPLATE_MEMORY_OFFSET = 2 << 20,

	VMM_MAX_CPUS = 64,
	VMM_MIN_MEMORY = 64 << 20, /* --memory is rounded up to a multiple of 2 MiB */
	VMM_BOOT_TIMEOUT_S = 60,   /* by default, for the guest to reach VMM_READY_PORT */

	VMM_NAME_SIZE = 128,
	VMM_TEXT_SIZE = 252,

	VMM_GUEST_CID = 3,
	/*
	 * Once the guest's init listens on all its ports, it connects to this port of the host
	 * (CID 2) and reads a vmm_greeting. Until then the VMM holds every connection back. It
	 * refuses any other connection that the guest starts.
	 */
	VMM_READY_PORT = 1,
};

/* The init's argument in a machine that will be saved. */
#define VMM_TEMPLATE_ARGUMENT "template"

/* What sets a machine apart from the other clones of its template. */
struct vmm_greeting {
	struct timespec time;
	uint8_t seed[32];
};

enum vmm_operation {
	/*
	 * Shows the descriptor, a tree from open_tree(), as `name` in the file system's root, until
	 * the connection closes. Several may attach one name, if it is for the same directory or
	 * file. It is writable once one of their trees is.
	 */
	VMM_ATTACH = 1,
	VMM_PING, /* does nothing, and has no descriptor */
	/*
	 * Plugs the descriptor, a tap opened with IFF_NO_PI and IFF_VNET_HDR, into the network
	 * device, whose link is down until then. The VMM sets the tap's header size and offloads;
	 * the guest sets its own MAC address and MTU. A second tap replaces the first.
	 */
	VMM_SET_TAP,
	/*
	 * Bridges the descriptor, one end of a SOCK_STREAM pair, to a new vsock connection to the
	 * guest's `port`. The other end may be written at once. A shutdown or a close on either
	 * side reaches the other after all the bytes before it. If the guest refuses the
	 * connection, the socket is closed.
	 */
	VMM_CONNECT,
};

/* How long the guest may trust what it has cached of a share. */
enum vmm_cache {
	VMM_CACHE_VOLUME, /* the host may change it: under a second */
	VMM_CACHE_IMAGE,  /* the container's own root: longer */
};

struct vmm_request {
	uint32_t operation;       /* enum vmm_operation */
	uint32_t cache;           /* ATTACH: enum vmm_cache */
	uint32_t port;            /* CONNECT */
	char name[VMM_NAME_SIZE]; /* ATTACH: one path component, ending in NUL */
};

struct vmm_reply {
	int32_t error;            /* 0, or a positive errno */
	char text[VMM_TEXT_SIZE]; /* what failed, ending in NUL */
};
