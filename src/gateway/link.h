/* What the monitor and its gateway share. The monitor trusts nothing that it hears on the link. */
#pragma once

#include "base/error.h"
#include "gateway/endpoint.h"

/* Its one argument is the container's id. */
#define GATEWAY_PROGRAM PKGLIBEXECDIR "/agentbox-gateway"

/* One that does not apply is closed. */
enum gateway_fd {
	GATEWAY_FD_LINK = 3, /* SOCK_SEQPACKET. Its end tells the gateway to finish */
	GATEWAY_FD_INIT,     /* a pidfd */
	GATEWAY_FD_POLICY,
	GATEWAY_FD_TRUST,
	GATEWAY_FD_AUDIT,
	GATEWAY_FD_OUTER, /* the network namespace to dial from */
	GATEWAY_FD_RESOLV_CONF,
	GATEWAY_FD_HOSTS,
	/* The rest listen. */
	GATEWAY_FD_DNS_DATAGRAMS,
	GATEWAY_FD_DNS_STREAMS,
	GATEWAY_FD_OUTBOUND,
	GATEWAY_FD_INBOUND,
	GATEWAY_FD_FORWARDS, /* one for each of the policy's */
};

enum {
	MAX_FORWARDS = 256,
	MAX_SECRET_SIZE = 8192,
	/* How long connections may go on once init has ended, to deliver what it last wrote. */
	DRAIN_MS = 300,
};

/* From the gateway. */
struct link_request {
	enum link_request_kind {
		LINK_READY,       /* its CA is in the trusted bundle. No reply */
		LINK_FAILED,      /* for the reason in `error`. No reply */
		LINK_SECRET,      /* the value of the policy's secret number `index` */
		LINK_PROXY_LOGIN, /* USER:PASSWORD for the upstream proxy */
		LINK_DIAL_INWARD, /* a socket on its way to the sandbox's twin of `endpoint` */
	} kind;
	uint32_t index;
	struct endpoint endpoint;
	char error[256];
};

struct link_reply {
	int32_t result;                 /* 0, or a negative errno */
	char text[MAX_SECRET_SIZE + 1]; /* the value, or the error */
};
