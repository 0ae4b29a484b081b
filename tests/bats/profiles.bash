# What the shipped seccomp profiles promise, for the runtime's suite and the engines'. A file that
# loads this defines `under PROFILE COMMAND...`, which runs COMMAND in a container that has the
# program `verdict` on its PATH.
# shellcheck shell=bash

# shellcheck disable=SC2034 # the tests read it
PROFILES=${AGENTBOX%/*}/../share/agentbox/seccomp

# A call, then its verdicts under default, agent and offline. Constants are those of C.
promises() {
	cat <<-EOT
		SYS_openat                          allowed allowed allowed
		SYS_ptrace                          allowed allowed allowed
		SYS_seccomp                         allowed allowed allowed
		SYS_landlock_restrict_self          allowed allowed allowed
		SYS_clone,0x3d0f00                  allowed allowed allowed
		SYS_unshare,CLONE_FILES             allowed allowed allowed
		SYS_clone3                          allowed ENOSYS ENOSYS
		SYS_io_uring_setup                  ENOSYS ENOSYS ENOSYS
		SYS_io_uring_enter                  ENOSYS ENOSYS ENOSYS
		SYS_keyctl                          ENOSYS ENOSYS ENOSYS
		SYS_add_key                         ENOSYS ENOSYS ENOSYS
		SYS_request_key                     ENOSYS ENOSYS ENOSYS
		1000                                ENOSYS ENOSYS ENOSYS
		SYS_ioctl,0,TCGETS                  allowed allowed allowed
		SYS_ioctl,0,0xffffffff80045430      allowed allowed allowed
		SYS_ioctl,0,0x40505412              allowed allowed allowed
		SYS_ioctl,0,TIOCSTI                 EPERM EPERM EPERM
		SYS_ioctl,0,0x100005412             EPERM EPERM EPERM
		SYS_ioctl,0,TIOCLINUX               EPERM EPERM EPERM
		SYS_socket,AF_UNIX                  allowed allowed allowed
		SYS_socketpair,AF_UNIX              allowed allowed allowed
		SYS_socket,AF_NETLINK,3,0           allowed allowed allowed
		SYS_socket,AF_NETLINK,3,12          allowed EAFNOSUPPORT EAFNOSUPPORT
		SYS_socket,AF_NETLINK,3,0x10000000c allowed EAFNOSUPPORT EAFNOSUPPORT
		SYS_socket,AF_INET                  allowed allowed EAFNOSUPPORT
		SYS_socket,AF_INET6                 allowed allowed EAFNOSUPPORT
		SYS_socket,0x100000002              allowed allowed EAFNOSUPPORT
		SYS_socket,AF_PACKET                allowed EAFNOSUPPORT EAFNOSUPPORT
		SYS_socketpair,AF_TIPC              allowed EAFNOSUPPORT EAFNOSUPPORT
		SYS_socket,AF_ALG                   EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT
		SYS_socket,AF_VSOCK                 EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT
		SYS_socket,0x100000028              EAFNOSUPPORT EAFNOSUPPORT EAFNOSUPPORT
	EOT
	printf 'SYS_%s allowed EPERM EPERM\n' {clone,unshare},CLONE_NEW{USER,NS,NET,PID,IPC,UTS,CGROUP} \
		unshare,0x80 clone,0x110000011 setns mount umount2 pivot_root fsopen fsmount fspick \
		open_tree move_mount mount_setattr bpf sethostname fanotify_init adjtimex move_pages
	printf 'SYS_%s EPERM EPERM EPERM\n' perf_event_open userfaultfd open_by_handle_at acct reboot \
		{init,finit,delete}_module kexec{,_file}_load swap{on,off} syslog settimeofday \
		clock_settime quotactl
	[[ $HOSTTYPE != x86_64 ]] || i386_promises
}

# In order: getpid, ioctl, socket, socketcall(SYS_SOCKET), and x32's getpid.
i386_promises() {
	cat <<-EOT
		i386:20                             allowed killed killed
		i386:54,0,TIOCSTI                   EPERM killed killed
		i386:359,AF_INET                    allowed killed killed
		i386:359,AF_VSOCK                   EAFNOSUPPORT killed killed
		i386:102,1                          EAFNOSUPPORT killed killed
		0x40000027                          killed killed killed
	EOT
}

# verdicts PROFILE CALL...: print the verdict on each call.
verdicts() {
	local calls
	mapfile -t calls < <(printf '@%s\n' "${@:2}" | "${CC:-cc}" -E -P -D_GNU_SOURCE \
		-imacros sys/syscall.h -imacros sys/socket.h -imacros sys/ioctl.h -imacros sched.h - |
		sed -n 's/^@//p')
	under "$1" verdict "${calls[@]}"
}

# assert_keeps_promises PROFILE
assert_keeps_promises() {
	local -A column=([default]=2 [agent]=3 [offline]=4)
	local calls got
	mapfile -t calls < <(promises | cut -d ' ' -f 1)
	got=$(verdicts "$1" "${calls[@]}")
	diff <(promises | awk -v column="${column[$1]}" '{ print $1, $column }') \
		<(paste -d ' ' <(printf '%s\n' "${calls[@]}") - <<<"$got")
}
