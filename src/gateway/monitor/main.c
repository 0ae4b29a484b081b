#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/spawn.h"
#include "gateway/monitor/monitor.h"

int main(int argc, char **argv)
{
	static struct monitor monitor = {
		.container = CONTAINER_INIT,
		.network = { .outer = -1, .inner = -1 },
		.standby = { .link = -1 },
		.audit = -1,
	};
	int result;

	if (argc != 3) {
		(void)fputs("agentbox-monitor is started by agentbox\n", stderr);
		return EXIT_FAILURE;
	}
	monitor.root = argv[1];
	monitor.id = argv[2];
	setsid();
	signals_reset();
	(void)signal(SIGPIPE, SIG_IGN);
	log_disable();
	result = monitor_start(&monitor);
	if (result == 0)
		result = monitor_watch(&monitor);
	if (monitor.standby.pid > 0) {
		fd_close(&monitor.standby.link);
		waitpid(monitor.standby.pid, nullptr, 0);
	}
	_exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
