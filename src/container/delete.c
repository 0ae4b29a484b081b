#include "container/delete.h"

#include <signal.h>

#include "base/error.h"
#include "base/log.h"
#include "cgroup/members.h"
#include "container/hooks.h"
#include "container/rdt.h"
#include "container/record.h"
#include "container/sibling.h"
#include "container/status.h"

int delete_processes(struct container *container)
{
	int result = status_find_init(container);

	if (result <= 0)
		return result;
	result = container_kill(container, SIGKILL, false);
	if (result < 0 && result != -ESRCH)
		return result;
	return status_await_exit(container->pidfd, container->record.pid);
}

int delete_processes_after(struct container *container, int failure)
{
	const struct saved_error cause = error_save();

	if (delete_processes(container) < 0)
		log_warning("%s", error_text());
	error_restore(&cause);
	return failure;
}

/* The record goes last, so that a delete that fails or is killed can be repeated. */
static int dismantle(struct container *container, bool undo)
{
	/* A create that was killed early has saved no config, and has run no hook either. */
	if (container->record.delete_reads_config && container_load_config(container) < 0)
		log_warning("cannot run the poststop hooks: %s", error_text());
	TRY(siblings_remove(container, undo));
	if (!cgroup_is_claimed_by_other(&container->record.cgroup, container->record.created))
		TRY(cgroup_destroy(&container->record.cgroup, undo));
	TRY(rdt_remove(container));
	TRY(record_remove(container));
	/* At most once: a hook that hangs or calls the runtime must not block the next delete. */
	return container->config ? hooks_run(container, OCI_POSTSTOP, 0, nullptr) : 0;
}

void delete_after_failure(struct container *container, bool began)
{
	const struct saved_error cause = error_save();

	if ((began ? dismantle(container, true) : record_remove(container)) < 0)
		log_warning("%s", error_text());
	error_restore(&cause);
}

int container_destroy(struct container *container)
{
	/* The lock may be held by a verb that is waiting for these processes. */
	int result = delete_processes(container);

	if (result == 0 && (result = status_lock(container)) == -ENOENT)
		return 0;
	TRY(result);
	TRY(delete_processes(container)); /* those of a create that has finished meanwhile */
	return dismantle(container, false);
}

/* For a directory with no usable record. */
static int remove_remains(struct container *container)
{
	int result = record_lock(container);

	if (result < 0)
		return result == -ENOENT ? 0 : result;
	result = record_load(container);
	if (result == 0)
		return container_destroy(container);
	if (result != -ENOENT)
		log_warning("%s", error_text());
	return record_remove(container);
}

int container_delete(const char *root, const char *id, bool force)
{
	autocontainer struct container container = CONTAINER_INIT;
	int result = container_open(&container, root, id);

	if (force && result == -ENOENT && container.dir < 0)
		return 0;
	if (force && (result == -ENOENT || result == -EINVAL) && container.dir >= 0)
		return remove_remains(&container);
	TRY(result);
	if (force)
		return container_destroy(&container);
	TRY(result = status_lock(&container));
	if (result != OCI_STOPPED && result != OCI_CREATED)
		return fail(EBUSY, "cannot delete container %s that is not stopped: %s", id,
		            oci_status_name((enum oci_status)result));
	TRY(delete_processes(&container));
	return dismantle(&container, false);
}
