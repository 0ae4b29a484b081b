#include "vm/oom.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "base/procfs.h"

enum {
	STEP = 4 << 20
};

/* The files of a hidden process are the host's root's, which it no longer is in a user namespace.
 */
int oom_open_score(int proc)
{
	const int dumpable = prctl(PR_GET_DUMPABLE) == 1;
	int score;

	prctl(PR_SET_DUMPABLE, 1);
	score = procfs_open_file(proc, "self/oom_score_adj", O_RDWR);
	prctl(PR_SET_DUMPABLE, dumpable);
	return score;
}

void oom_reenact(int *score)
{
	autoclose int fd = fd_take(score);
	char usual[16] = "";
	pid_t victim;

	/* The child inherits the mark, and so never takes a page without it. */
	if (fd < 0 || pread(fd, usual, sizeof(usual) - 1, 0) <= 0 || write(fd, "1000", 4) < 0)
		return;
	victim = fork();
	if (victim == 0) {
		while (mmap(nullptr, STEP, PROT_READ | PROT_WRITE,
		            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED)
			continue;
		_exit(EXIT_FAILURE);
	}
	(void)!write(fd, usual, strlen(usual));
	if (victim > 0)
		(void)TEMP_FAILURE_RETRY(waitpid(victim, nullptr, 0));
}
