#include "container/container.h"

#include "base/error.h"
#include "base/socket.h"
#include "container/delete.h"
#include "container/hooks.h"
#include "container/launch.h"
#include "container/record.h"
#include "container/status.h"

static int connect_to_init(struct container *container)
{
	const int status = status_lock(container);

	TRY(status);
	if (status != OCI_CREATED)
		return fail(EINVAL, "cannot start container %s: it is %s%s", container->id,
		            status == OCI_RUNNING ? "already " : "",
		            oci_status_name((enum oci_status)status));
	if (container->record.start_reads_config)
		TRY(container_load_config(container));
	return socket_connect(AT_FDCWD, record_start_socket(container), SOCK_SEQPACKET);
}

static int release(struct container *container)
{
	autoclose int channel = fd_take(&container->channel);
	const int result = launch_release(container, channel, container->record.pid, OCI_CREATING);

	if (result == 0)
		unlinkat(container->dir, START_SOCKET, 0);
	/* A hook may well call the runtime. */
	record_unlock(container);
	TRY(result);
	return container->config
	               ? hooks_run(container, OCI_POSTSTART, container->record.pid, nullptr)
	               : 0;
}

int container_start(struct container *container)
{
	int result;

	if (container->channel < 0)
		TRY(container->channel = connect_to_init(container));
	result = release(container);
	return result == 0 ? 0 : delete_processes_after(container, result);
}
