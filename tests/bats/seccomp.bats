#!/usr/bin/env bats
# Seccomp profiles: actions, argument rules, architectures, flags and listeners.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# `probe call` makes the system call munlockall, with any arguments.
setup() {
	setup_bundle
	install_support probe
}

# run_with_rule SCRIPT RULE [FILTER]: RULE is the rest of a rule for munlockall.
run_with_rule() {
	run_script "$1" "seccomp([{names: [\"munlockall\"]} + ($2)]) | ${3:-.}"
}

# assert_operator CONDITION VALUE:RESULT...: what a call with each third argument gives, when the
# rule is to fail those that meet CONDITION.
assert_operator() {
	local cases=("${@:2}")
	run_with_rule "for value in ${cases[*]%:*}; do probe call 0 0 \$value; done" \
		"{action: \"SCMP_ACT_ERRNO\", args: [{index: 2, $1}]}"
	assert_prints "${cases[@]#*:}"
}

# What a static program needs to start and print, and the runtime to get there. The newest of
# them is faccessat2, number 439.
ALLOW_LIST='.linux.seccomp = {defaultAction: "SCMP_ACT_ERRNO", syscalls: [{action: "SCMP_ACT_ALLOW", names: [
	"arch_prctl", "brk", "close", "epoll_ctl", "execve", "exit_group", "faccessat2", "fcntl", "fstat", "fstatfs",
	"futex", "getdents64", "getpid", "mmap", "mprotect", "nanosleep", "newfstatat", "openat", "openat2",
	"rt_sigreturn", "statx", "write"]}]}'

# probe_allow_list FILTER WORD...: run probe under ALLOW_LIST, edited by FILTER.
probe_allow_list() {
	configure "$ALLOW_LIST | $1"' | .process.args = ["probe"] + ($words | split(" "))' --arg words "${*:2}"
	run runtime run "$ID"
}

@test "there is no filter unless the config has one" {
	run_script 'grep Seccomp_filters /proc/self/status'
	assert_prints "$(grep Seccomp_filters /proc/self/status)"
}

# bats test_tags=vm
@test "SCMP_ACT_ERRNO fails the call with EPERM, or with errnoRet" {
	run_with_rule 'probe call' '{action: "SCMP_ACT_ERRNO"}'
	assert_prints EPERM
	run_with_rule 'probe call' '{action: "SCMP_ACT_ERRNO", errnoRet: 28}'
	assert_prints ENOSPC
}

@test "SCMP_ACT_KILL_PROCESS ends the whole process" {
	run_with_rule 'probe thread 2>&1 || echo $?' '{action: "SCMP_ACT_KILL_PROCESS"}'
	assert_equal "${lines[-1]}" 159
}

@test "SCMP_ACT_KILL and SCMP_ACT_KILL_THREAD end only the thread" {
	for action in KILL KILL_THREAD; do
		run_with_rule 'probe thread' "{action: \"SCMP_ACT_$action\"}"
		assert_prints survived
	done
}

@test "SCMP_ACT_TRAP raises a SIGSYS that can be handled" {
	run_with_rule 'probe trap' '{action: "SCMP_ACT_TRAP"}'
	assert_prints trapped
}

@test "SCMP_ACT_TRACE gives ENOSYS without a tracer" {
	run_with_rule 'probe call' '{action: "SCMP_ACT_TRACE"}'
	assert_prints ENOSYS
}

@test "SCMP_ACT_LOG and SCMP_ACT_ALLOW let a call through a filter that denies by default" {
	for action in LOG ALLOW; do
		probe_allow_list ".linux.seccomp.syscalls += [{names: [\"munlockall\"], action: \"SCMP_ACT_$action\"}]" call
		assert_prints ok
	done
}

@test "the default action fails unlisted calls with EPERM, or with defaultErrnoRet" {
	probe_allow_list . call
	assert_prints EPERM
	probe_allow_list '.linux.seccomp.defaultErrnoRet = 13' call
	assert_prints EACCES
}

@test "a call newer than any that the profile names gives ENOSYS" {
	# 444 is landlock_create_ruleset and 434 is pidfd_open, on every architecture.
	probe_allow_list . number 444
	assert_prints ENOSYS
	probe_allow_list . number 434
	assert_prints EPERM
}

@test "a profile that allows by default lets newer calls through" {
	run_with_rule 'probe number 434' '{action: "SCMP_ACT_ERRNO"}'
	assert_prints EINVAL
}

@test "each comparison holds over all 64 bits" {
	limit='value: 4294967301'
	below=0x100000004 at=0x100000005 above=0x100000006
	assert_operator "$limit, op: \"SCMP_CMP_EQ\"" 5:ok $below:ok $at:EPERM $above:ok
	assert_operator "$limit, op: \"SCMP_CMP_NE\"" 5:EPERM $below:EPERM $at:ok $above:EPERM
	assert_operator "$limit, op: \"SCMP_CMP_LT\"" 9:EPERM $below:EPERM $at:ok 0x200000000:ok
	assert_operator "$limit, op: \"SCMP_CMP_LE\"" 9:EPERM $at:EPERM $above:ok 0x200000000:ok
	assert_operator "$limit, op: \"SCMP_CMP_GT\"" 9:ok $at:ok $above:EPERM 0x200000000:EPERM
	assert_operator "$limit, op: \"SCMP_CMP_GE\"" 9:ok $below:ok $at:EPERM 0x200000000:EPERM
}

@test "SCMP_CMP_MASKED_EQ masks with value and compares with valueTwo" {
	assert_operator 'value: 240, valueTwo: 48, op: "SCMP_CMP_MASKED_EQ"' 0x30:EPERM 0xf3f:EPERM 0x70:ok 0:ok
	assert_operator 'value: 240, op: "SCMP_CMP_MASKED_EQ"' 0xf:EPERM 0x10:ok
}

@test "conditions on different arguments must all hold" {
	run_with_rule 'probe call 1 0 0 0 0 2; probe call 1; probe call 0 0 0 0 0 2' \
		'{action: "SCMP_ACT_ERRNO", args: [{index: 0, value: 1, op: "SCMP_CMP_EQ"}, {index: 5, value: 2, op: "SCMP_CMP_EQ"}]}'
	assert_prints EPERM ok ok
}

@test "conditions on one argument are alternatives" {
	run_with_rule 'probe call 1; probe call 2; probe call 3' \
		'{action: "SCMP_ACT_ERRNO", args: [{index: 0, value: (1, 2), op: "SCMP_CMP_EQ"}]}'
	assert_prints EPERM EPERM ok
}

@test "rules for one call can have different actions" {
	run_with_rule 'probe call 1; probe call 2; probe call 3' \
		'(1, 2) | {action: "SCMP_ACT_ERRNO", errnoRet: ., args: [{index: 0, value: ., op: "SCMP_CMP_EQ"}]}'
	assert_prints EPERM ENOENT ok
}

@test "an allow-list may name unknown calls, and repeat its default" {
	probe_allow_list '.linux.seccomp.syscalls += [{names: ["call_of_the_future", "munlockall"], action: "SCMP_ACT_ALLOW"},
		{names: ["acct", "other_call_of_the_future"], action: "SCMP_ACT_ERRNO"}]' call
	assert_prints ok
}

# bats test_tags=unlike-runc
@test "a deny-list that names an unknown call is refused, since the call would be allowed" {
	configure 'seccomp([{names: ["call_of_the_future"], action: "SCMP_ACT_ERRNO"}])'
	assert_refused call_of_the_future
}

@test "32-bit calls obey the rules if their architecture is listed, and are fatal if not" {
	[[ $("$ROOTFS/bin/probe" call32) == ok ]] || skip "the host runs no i386 system calls"
	run_with_rule 'probe call32' '{action: "SCMP_ACT_ERRNO"}' \
		'.linux.seccomp.architectures = ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_X32"]'
	assert_prints EPERM
	run_with_rule 'probe call32 || echo $?' '{action: "SCMP_ACT_ERRNO"}'
	assert_equal "${lines[-1]}" 159
}

@test "the filter holds without noNewPrivileges, for a user with no capabilities, and for exec" {
	set_script 'probe call; grep NoNewPrivs /proc/self/status; exec sleep 1000' 'user(1000; 1000)
		| .process.noNewPrivileges = false | seccomp([{names: ["munlockall"], action: "SCMP_ACT_ERRNO"}])'
	start_container
	wait_for file_has "$OUT" $'EPERM\nNoNewPrivs:\t0'
	run inside 'probe call; grep CapPrm /proc/self/status'
	assert_prints EPERM $'CapPrm:\t0000000000000000'
}

@test "a profile may deny the calls that set the container up" {
	run_script 'echo ran' 'user(1; 1) | seccomp([{action: "SCMP_ACT_KILL_PROCESS",
		names: ["mount", "pivot_root", "sethostname", "setresuid", "setgroups", "capset", "chdir", "unshare", "setns"]}])'
	assert_prints ran
}

# assert_flag FLAG: the kernel is asked for the flag when the config's filter is loaded.
assert_flag() {
	set_script true ".linux.seccomp.flags = [\"$1\"]"
	# LeakSanitizer cannot work under a tracer.
	ASAN_OPTIONS=detect_leaks=0 strace -f -o trace -e trace=seccomp "${RUNTIME[@]}" run "$ID" </dev/null
	assert_contains "$(grep 'len=' trace)" "$1"
}

@test "the flags LOG and SPEC_ALLOW reach the kernel" {
	configure 'seccomp([{names: ["munlockall"], action: "SCMP_ACT_ERRNO"}])'
	assert_flag SECCOMP_FILTER_FLAG_LOG
	assert_flag SECCOMP_FILTER_FLAG_SPEC_ALLOW
}

@test "the flag TSYNC is accepted" {
	run_with_rule 'probe thread' '{action: "SCMP_ACT_ERRNO"}' '.linux.seccomp.flags = ["SECCOMP_FILTER_FLAG_TSYNC"]'
	assert_prints EPERM survived
}

@test "an unknown action, operator, architecture or flag is named" {
	for edit in '.defaultAction = "WHIM"' '.syscalls[0].action = "WHIM"' '.architectures = ["WHIM"]' \
		'.syscalls[0].args = [{index: 0, value: 0, op: "WHIM"}]' '.flags = ["WHIM"]'; do
		configure "seccomp([{names: [\"acct\"], action: \"SCMP_ACT_ERRNO\"}]) | .linux.seccomp |= ($edit)"
		assert_refused WHIM
	done
}

NOTIFY='seccomp([{names: ["munlockall"], action: "SCMP_ACT_NOTIFY"}])
	| .linux.seccomp += {listenerPath: $socket, listenerMetadata: "for the agent"}'

# bats test_tags=vm
@test "an agent at listenerPath gets the listener and the state, and answers calls" {
	start_peer seccomp
	set_script 'probe call' "$NOTIFY" --arg socket "$WORK/seccomp.sock"
	create_container
	runtime start "$ID"
	wait_for file_has "$OUT" EXFULL
	assert_json "$(<"$WORK/seccomp.out")" '.fds == ["seccompFd"] and .metadata == "for the agent" and .pid == $pid
		and (.ociVersion | startswith("1.")) and .state.id == $id and .state.pid == $pid and .state.bundle == $bundle' \
		--arg id "$ID" --arg bundle "$BUNDLE" --argjson pid "$(container_pid)"
}

@test "exec sends the agent a listener of its own, and keeps none" {
	start_peer seccomp
	configure "$NOTIFY | .process.noNewPrivileges = false" --arg socket "$WORK/seccomp.sock"
	start_container
	rm "$WORK"/seccomp.{sock,out}
	start_peer seccomp
	run inside 'probe call; exec ls /proc/self/fd'
	assert_prints EXFULL 0 1 2 3
}

# bats test_tags=unlike-runc
@test "the flag WAIT_KILLABLE_RECV reaches the kernel with a listener" {
	start_peer seccomp
	configure "$NOTIFY" --arg socket "$WORK/seccomp.sock"
	assert_flag SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
}

@test "the program does not run if the agent is not there" {
	set_script 'touch /ran' "$NOTIFY" --arg socket "$WORK/nobody.sock"
	run runtime run "$ID"
	assert_failure nobody.sock
	test ! -e "$ROOTFS/ran"
	assert_nothing_left
}

@test "SCMP_ACT_NOTIFY needs a listenerPath" {
	configure "$NOTIFY | del(.linux.seccomp.listenerPath)" --arg socket ""
	assert_refused listenerPath
}
