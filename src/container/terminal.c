#include "container/terminal.h"

#include <linux/magic.h>
#include <sys/ioctl.h>

#include "base/beneath.h"
#include "container/tree.h"

/*
 * Only a devpts can be trusted to have the multiplexer under that name. A stand-in gets one that
 * is mounted nowhere, since its root is shared with the guest.
 */
static int open_master(const struct launch *launch, int root)
{
	autoclose int pts = launch->options->stand_in
	                            ? tree_create("devpts", "devpts", (string_list){}, 0)
	                            : beneath_open(root, "/dev/pts", O_PATH | O_DIRECTORY, 0);

	TRY(pts);
	if (!fd_is_on(pts, DEVPTS_SUPER_MAGIC))
		return fail(ENODEV, "/dev/pts is not a devpts mount");
	return beneath_open(pts, "ptmx", O_RDWR | O_NOCTTY,
	                    BENEATH_SAME_MOUNT | BENEATH_NO_SYMLINKS);
}

int terminal_create(const struct launch *launch, int root)
{
	const struct oci_process *process = launch->process;
	const struct winsize size = { process->console_size.height, process->console_size.width };
	autoclose int master = open_master(launch, root);
	autoclose int peer = -1;
	int number;

	if (master < 0)
		return fail_within(master, "process.terminal");
	/* The peer comes from the master, and not from a name that could be swapped. */
	if (unlockpt(master) < 0 || ioctl(master, TIOCGPTN, &number) < 0 ||
	    (peer = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    ioctl(peer, TIOCSWINSZ, &size) < 0 || ioctl(peer, TIOCSCTTY, 0) < 0 ||
	    (!launch->options->stand_in && fchown(peer, process->user.uid, (gid_t)-1) < 0))
		return fail_errno("process.terminal: set up the terminal");
	for (int i = 0; i < 3; i++)
		if (dup2(peer, i) < 0)
			return fail_errno("set descriptor %d", i);
	return channel_send(launch->channel, STEP_TERMINAL, number, master);
}
