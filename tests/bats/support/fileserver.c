/*
 * fileserver MOUNTPOINT NAME:image|volume:PATH...
 *
 * Serves the VMM's file system to this host's kernel through /dev/fuse, confined as the VMM is: an
 * empty root, the file capabilities, and only the system calls that the server declares. When it
 * is unmounted it prints how many requests of each opcode it had.
 */
#include <linux/capability.h>
#include <linux/fuse.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "vmm/fs/server.h"

enum {
	MAX_DESCRIPTORS = 256,
	OWN_DESCRIPTORS = 8,
	BUFFER_SIZE = (FS_MAX_PAGES + 1) * 4096,
};

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	(void)fprintf(stderr, "fileserver: %s: %m; %s\n", what, error_text());
	exit(EXIT_FAILURE);
}

static void attach(struct fs_server *server, char *argument)
{
	const char *name = strsep(&argument, ":");
	const char *policy = strsep(&argument, ":");
	int tree;

	require(argument, "read a share");
	tree = open_tree(AT_FDCWD, argument, OPEN_TREE_CLONE | AT_RECURSIVE);
	require(tree >= 0, argument);
	require(fs_server_attach(server, name, tree,
	                         streq(policy, "image") ? FS_CACHE_IMAGE : FS_CACHE_VOLUME) == 0,
	        "attach");
}

static void limit_capabilities(void)
{
	const uint32_t kept = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER |
	                      1U << CAP_FSETID | 1U << CAP_SETUID | 1U << CAP_SETGID |
	                      1U << CAP_SETFCAP;
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct sets[2] = { { .effective = kept, .permitted = kept } };

	require(syscall(SYS_capset, &header, sets) == 0, "drop capabilities");
}

static void limit_system_calls(void)
{
#define NUMBER(name) SCMP_SYS(name),
	static const int calls[] = { SCMP_SYS(read), SCMP_SYS(write), SCMP_SYS(exit_group),
		                     FS_SYSTEM_CALLS(NUMBER) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);

	FOREACH_IN_TABLE (call, calls)
		require(seccomp_rule_add(filter, SCMP_ACT_ALLOW, *call, 0) == 0, "allow a call");
	require(seccomp_load(filter) == 0, "load the filter");
}

static void serve(struct fs_server *server, int device)
{
	static uint64_t request[BUFFER_SIZE / sizeof(uint64_t)];
	static char reply[BUFFER_SIZE];
	const struct fuse_in_header *header = (const void *)request;
	unsigned counts[64] = {};
	ssize_t size;

	while ((size = read(device, request, sizeof(request))) >= 0) {
		const struct iovec in = { request, (size_t)size };
		const struct iovec out = { reply, sizeof(reply) };
		const size_t length = fs_server_handle(server, &in, 1, &out, 1);

		counts[header->opcode % ARRAY_SIZE(counts)]++;
		require(!length || write(device, reply, length) > 0 || errno == ENOENT, "reply");
	}
	require(errno == ENODEV || errno == ECONNABORTED, "read a request");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		printf("%zu %u\n", i, counts[i]);
}

int main(int argc, char **argv)
{
	static char output[BUFSIZ];
	const struct rlimit limit = { MAX_DESCRIPTORS, MAX_DESCRIPTORS };
	autofree char *options = nullptr;
	struct fs_server *server;
	int device;
	int descriptors;

	require(argc > 2, "read the arguments");
	require(setvbuf(stdout, output, _IOFBF, sizeof(output)) == 0, "buffer the output");
	require(close_range(3, ~0U, 0) == 0 && setrlimit(RLIMIT_NOFILE, &limit) == 0,
	        "set a limit");
	device = open("/dev/fuse", O_RDWR);
	require(device >= 0, "open /dev/fuse");
	require(fs_server_create(fs_open_own_descriptors(), MAX_DESCRIPTORS - OWN_DESCRIPTORS,
	                         &server) == 0,
	        "create the server");
	for (int i = 2; i < argc; i++)
		attach(server, argv[i]);

	/* The root is the empty directory that the mount then covers. The options are virtio-fs's.
	 */
	descriptors = open(".", O_PATH);
	options = xasprintf(
		"fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,allow_other",
		device);
	require(chdir(argv[1]) == 0, argv[1]);
	require(mount("shares", argv[1], "fuse", 0, options) == 0, "mount");
	require(chroot(".") == 0 && fchdir(descriptors) == 0, "change the root");
	limit_capabilities();
	limit_system_calls();
	serve(server, device);
	return EXIT_SUCCESS;
}
