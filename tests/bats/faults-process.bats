#!/usr/bin/env bats
# Faults that other runtimes have shipped, in which a process gets more than its config gives:
#
#   5  the container reaches the runtime's binary
#   6  a host descriptor leaks in
#   7  more privilege than configured
#  10  a fall-back drops a restriction
#  11  the container acts through what it inherits
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load helpers
load canary
load strace

# Starts a copy of the runtime, COPY, so that the installed one is never at stake.
use_copy_of_runtime() {
	COPY=$WORK/agentbox
	cp "$AGENTBOX" "$COPY"
	RUNTIME[0]=$COPY
}

# assert_image_is_unwritable PID: not even the host's root can change the program of that
# process, once nothing runs it any more. Ends the container.
assert_image_is_unwritable() {
	local image
	exec {image}<"/proc/$1/exe"
	drop_exec
	runtime delete --force "$ID"
	run sh -c 'echo changed >>"$0"' "/proc/$BASHPID/fd/$image"
	assert_failure
	refute_contains "$output" busy
	cmp "$COPY" "$AGENTBOX"
}

# Leaves an exec, process HELD, inside the container just short of executing its program: the
# runtime stops itself where it would write the pid file.
hold_exec() {
	background "${STRACE[@]}" -o /dev/null -e inject=/^rename:signal=STOP \
		"${RUNTIME[@]}" exec --pid-file "$WORK/held" "$ID" true
	wait_for test -s "$WORK/held"
	HELD=$(<"$WORK/held")
	HOLDER=$(ps -o ppid= "$HELD" | tr -d ' ')
}

# A container cannot end while a stopped runtime leaves a process in it unreaped.
drop_exec() {
	[[ ${HOLDER:-} ]] || return 0
	kill -KILL "$HOLDER"
	wait_for has_exited "$HOLDER"
	HOLDER=''
}

teardown() {
	drop_exec
	teardown_bundle
}

# bats test_tags=vm
@test "5: init runs from an image that cannot be written" {
	use_copy_of_runtime
	create_container
	assert_image_is_unwritable "$(container_pid)"
}

@test "5: exec enters from an image that cannot be written" {
	use_copy_of_runtime
	start_container
	hold_exec
	assert_image_is_unwritable "$HELD"
}

@test "5: a runtime that is mounted over another program seals itself, and not that one" {
	RUNTIME[0]=$WORK/echo
	cp "$ROOTFS/bin/busybox" "$WORK/echo"
	mount --bind "$AGENTBOX" "$WORK/echo"
	run_script hostname
	assert_prints box
}

@test "5: the container cannot look into a process that the runtime is still setting up" {
	create_container
	run inside 'readlink /proc/1/exe || cat /proc/1/environ || readlink /proc/1/fd/0 || echo hidden'
	assert_equal "${lines[-1]}" hidden
	runtime start "$ID"
	hold_exec
	run inside "cd /proc/$(awk '/^NSpid/ { print $NF }' "/proc/$HELD/status")"'
		readlink exe || cat environ || readlink fd/0 || echo hidden'
	assert_equal "${lines[-1]}" hidden
}

@test "6: a process that waits in the container holds no file or directory of the host" {
	create_container 7<"$CANARY"
	hold_exec 7<"$CANARY"
	run find "/proc/$(container_pid)/fd/" "/proc/$HELD/fd/" -mindepth 1 -not -name '[012]' \
		-not -lname 'socket:*' -not -lname 'pipe:*' -printf '%p %l\n'
	assert_prints
}

@test "6: no descriptor serves as the working directory or leads to the program" {
	cp "$ROOTFS/bin/busybox" "$WORK/true"
	start_container
	for fd in {3..12}; do
		run runtime exec --cwd "/proc/self/fd/$fd" "$ID" true 7<"$WORK"
		assert_failure process.cwd
		run runtime exec "$ID" "/proc/self/fd/$fd/true" 7<"$WORK"
		assert_failure "/proc/self/fd/$fd/true"
	done
	new_bundle second
	plant_link /work /proc/self/fd/7
	configure '.process.cwd = "/work"'
	assert_refused process.cwd 7<"$CANARY"
}

@test "6: even a preserved descriptor cannot put the working directory outside the root" {
	set_script 'cat file' '.process.cwd = "/proc/self/fd/3"'
	run bash -c 'exec "$@" 3<"$0"' "$CANARY" "${RUNTIME[@]}" run --preserve-fds 1 "$ID"
	assert_failure process.cwd
	refute_contains "$output" untouched
}

@test "6: a directory as a standard stream is refused" {
	run runtime create "$ID" <"$CANARY"
	assert_failure 'descriptor 0' directory
	assert_nothing_left
}

@test "7: the caller's inheritable and ambient capabilities reach neither init nor exec" {
	RUNTIME=(setpriv --inh-caps "+kill,+chown" --ambient-caps "+kill,+chown" "${RUNTIME[@]}")
	configure 'grant(["KILL"]) | user(1000; 1000) | .process.noNewPrivileges = false'
	start_container
	run inside 'grep -h ^Cap /proc/1/status /proc/self/status'
	assert_prints "$(capability_sets 0 0 0 0x20 0)" "$(capability_sets 0 0 0 0x20 0)"
	run runtime exec --cap CAP_CHOWN "$ID" grep ^Cap /proc/self/status
	assert_prints "$(capability_sets 0 0 0 0x21 0)"
}

@test "7: the capability that loads a seccomp filter reaches no program, hook or exec" {
	configure 'seccomp([]) | .process.noNewPrivileges = false
		| hook("startContainer"; "grep ^Cap /proc/self/status >/tmp/hook")'
	start_container
	run inside 'grep -h ^Cap /proc/1/status /proc/self/status /tmp/hook | cut -f 2 | uniq -c'
	assert_matches "$output" '^ *15 0{16}$'
}

# bats test_tags=vm
@test "10: in a user namespace, every mount of a read-only cgroup tree is read-only" {
	run_script 'grep " /sys/fs/cgroup" /proc/self/mountinfo | cut -d " " -f 6 | cut -d , -f 1 | uniq' \
		'user_namespace(100000) | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["ro"])'
	assert_prints ro
}

@test "10: a read-only bind holds when the source's other flags are locked" {
	mkdir "$WORK/source"
	mount -t tmpfs -o nosuid,nodev,noexec,mode=777 tmpfs "$WORK/source"
	run_script 'touch /tmp/file' 'user_namespace(100000) | bind($source; "/tmp"; ["bind", "ro"])' \
		--arg source "$WORK/source"
	assert_failure 'Read-only file system'
}

@test "10: a misspelt restriction on a bind mount is refused" {
	configure 'bind($canary; "/mnt"; ["bind", "readonly"])' --arg canary "$CANARY"
	assert_refused readonly
}

@test "10: whichever restricting system call fails, the program does not run" {
	local call count nth
	set_script 'echo program ran' 'seccomp([]) | user(1000; 1000) | .root.readonly = true
		| bind($canary; "/tmp"; ["bind", "ro"]) | .process.rlimits = [{type: "RLIMIT_CORE", soft: 0, hard: 0}]
		| .linux.maskedPaths = ["/etc/group", "/root"] | .linux.readonlyPaths = ["/proc/sys"]' \
		--arg canary "$CANARY"
	run "${STRACE[@]}" -f -o "$WORK/trace" "${RUNTIME[@]}" run "$ID"
	assert_prints 'program ran'
	for call in unshare setsid mount_setattr move_mount pivot_root umount2 close_range keyctl \
		setgroups setresgid setresuid capset; do
		count=$(sed '/execve(".*\/sh"/q' "$WORK/trace" | grep -c " $call(")
		for ((nth = 1; nth <= count; nth++)); do
			run "${STRACE[@]}" -f -o /dev/null -e "inject=$call:error=EIO:when=$nth" "${RUNTIME[@]}" run "$ID"
			refute_contains "$call $nth: $output" 'program ran'
			assert_failure
			assert_nothing_left
		done
	done
	run "${STRACE[@]}" -f -o /dev/null -e inject=seccomp:error=EINVAL "${RUNTIME[@]}" run "$ID"
	assert_failure 'seccomp filter'
}

@test "11: the caller's terminal is not the controlling terminal of init or exec" {
	set_script 'cut -d " " -f 7 /proc/self/stat >/tmp/init; exec sleep 1000'
	SHELL=/bin/bash script -qec "${RUNTIME[*]@Q} run --detach $ID &&
		${RUNTIME[*]@Q} exec $ID cut -d ' ' -f 7 /proc/self/stat >exec &&
		cut -d ' ' -f 7 /proc/self/stat >caller" /dev/null </dev/null 3>&-
	wait_for test -s "$ROOTFS/tmp/init"
	assert_equal "$(cat "$ROOTFS/tmp/init" exec)" $'0\n0'
	(($(<caller) != 0))
}

@test "11: a null device or a file given as stdio keeps its owner and mode" {
	mkdir "$WORK/dev"
	mount -t tmpfs tmpfs "$WORK/dev"
	mknod -m 666 "$WORK/dev/null" c 1 3
	set_script 'chmod 600 /proc/self/fd/0; chown 5:5 /proc/self/fd/0' 'grant(["CHOWN", "FOWNER"])'
	runtime run --detach "$ID" <"$WORK/dev/null" >>"$OUT" 2>&1
	wait_for has_status stopped
	run stat -c '%a %u:%g' "$WORK/dev/null"
	assert_prints '666 0:0'
	new_bundle second
	set_script true 'user(1000; 1000)'
	runtime run --detach "$ID" <"$CANARY/file" >>"$OUT" 2>&1
	assert_canary_untouched
}

@test "11: the host's mounts stay the same under a shared root, even with a path masked twice" {
	plant_link /etc/alias /etc/group
	set_script true '.linux.rootfsPropagation = "rshared" | .linux.maskedPaths = ["/etc/group", "/etc/alias"]'
	run unshare --mount sh -ec 'mount --make-rshared /; cat /proc/self/mountinfo >before
		"$@"; diff before /proc/self/mountinfo' sh "${RUNTIME[@]}" run "$ID"
	assert_prints
}
