#include "guest/vsock.h"

#include <sys/socket.h>

#include <linux/vm_sockets.h>

#include "base/error.h"
#include "base/fd.h"

int vsock_listen(uint32_t *port)
{
	struct sockaddr_vm address = { AF_VSOCK, .svm_port = *port, .svm_cid = VMADDR_CID_ANY };
	autoclose int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, size) < 0 ||
	    listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return fail_errno("listen on vsock");
	*port = address.svm_port;
	return fd_take(&fd);
}

int vsock_accept(int listener)
{
	for (;;) {
		struct sockaddr_vm peer = {};
		autoclose int fd = (int)TEMP_FAILURE_RETRY(
			accept4(listener, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) },
		                SOCK_CLOEXEC));

		if (fd < 0)
			return fail_errno("accept on vsock");
		/* Whoever is let in commands the guest, so it must not be a workload. */
		if (peer.svm_cid == VMADDR_CID_HOST)
			return fd_take(&fd);
	}
}

int vsock_announce(struct vmm_greeting *out)
{
	const struct sockaddr_vm host = { AF_VSOCK, .svm_port = VMM_READY_PORT,
		                          .svm_cid = VMADDR_CID_HOST };
	/* The default is 2 s. A template may be saved in mid-connect, and a busy host be late. */
	const struct timeval patience = { INT32_MAX };
	autoclose int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 ||
	    setsockopt(fd, AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &patience, sizeof(patience)) <
	            0 ||
	    connect(fd, (const struct sockaddr *)&host, sizeof(host)) < 0 ||
	    recv(fd, out, sizeof(*out), MSG_WAITALL) != sizeof(*out))
		return fail_errno("tell the host that the guest is ready");
	return 0;
}
