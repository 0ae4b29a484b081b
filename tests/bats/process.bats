#!/usr/bin/env bats
# The program, its environment and limits, and how the kernel schedules it.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Nice value, real-time priority and policy.
SHOW_SCHEDULING='cut -d" " -f19,40,41 /proc/self/stat'
SHOW_AFFINITY='awk "/Cpus_allowed_list/ { print \$2 }" /proc/self/status'

require_sys_resource() {
	capsh --has-p=cap_sys_resource 2>/dev/null || skip "the host withholds CAP_SYS_RESOURCE"
}

@test "arguments arrive as they are" {
	configure '.process.args = ["printf", "[%s]", "", "two words", "$HOME", "é\n\"\\"]'
	run runtime run "$ID"
	assert_prints '[][two words][$HOME][é' '"\]'
}

@test "the environment is the config's, with nothing of the caller's" {
	configure '.process += {args: ["env"], env: ["PATH=/bin", "HOME=/h", "EMPTY=", "EQ=a=b"]}'
	SECRET=host run runtime run "$ID"
	assert_prints PATH=/bin HOME=/h EMPTY= EQ=a=b
}

@test "the last of two values of a variable wins" {
	configure '.process.env += ["A=first", "A=last"] | .process.args = ["env"]'
	assert_equal "$(runtime run "$ID" | grep ^A=)" A=last
}

@test "the program is looked up on the container's PATH, past files that are not executable" {
	mkdir "$ROOTFS"/{first,second}
	printf '#!/bin/sh\necho $0\n' | tee "$ROOTFS"/{first,second}/tool
	chmod +x "$ROOTFS/second/tool"
	configure '.process += {args: ["tool"], env: ["PATH=/none:/first:/second"]}'
	run runtime run "$ID"
	assert_prints /second/tool
}

@test "a program with a slash is relative to the working directory" {
	configure '.process += {args: ["./pwd"], cwd: "/bin"}'
	run runtime run "$ID"
	assert_prints /bin
}

@test "a missing working directory is created" {
	run_script pwd '.process.cwd = "/new/place"'
	assert_prints /new/place
}

@test "a relative working directory is refused" {
	configure '.process.cwd = "tmp"'
	assert_refused_about cwd
}

@test "a user can start in a directory that only it may enter" {
	install -d -m 700 -o 1000 "$ROOTFS/private"
	run_script pwd 'user(1000; 1000) | .process.cwd = "/private"'
	assert_prints /private
}

@test "each rlimit gets its soft and hard value" {
	run_script 'sed 1d /proc/self/limits | cut -c27-68 | xargs -n2' '.process.rlimits = ($limits | to_entries
		| map({type: "RLIMIT_\(.key)", soft: .value, hard: (.value * 2)}))' --argjson limits '{
		"CPU": 101, "FSIZE": 102, "DATA": 4000000000, "STACK": 4000000, "CORE": 0, "RSS": 106,
		"NPROC": 107, "NOFILE": 108, "MEMLOCK": 109, "AS": 8000000000, "LOCKS": 111,
		"SIGPENDING": 112, "MSGQUEUE": 113, "NICE": 0, "RTPRIO": 0, "RTTIME": 116}'
	assert_prints "101 202" "102 204" "4000000000 8000000000" "4000000 8000000" "0 0" "106 212" \
		"107 214" "108 216" "109 218" "8000000000 16000000000" "111 222" "112 224" "113 226" \
		"0 0" "0 0" "116 232"
}

@test "the largest 64-bit number means unlimited" {
	set_script 'ulimit -t' '.process.rlimits = [{type: "RLIMIT_CPU", soft: "MAX", hard: "MAX"}]'
	# jq would round the number.
	sed -i 's/"MAX"/18446744073709551615/' config.json
	run prlimit --cpu=1000: "${RUNTIME[@]}" run "$ID"
	assert_prints unlimited
}

@test "without rlimits the caller's hard limits apply" {
	set_script 'ulimit -Hn'
	run prlimit --nofile=500:600 "${RUNTIME[@]}" run "$ID"
	assert_prints 600
}

@test "an unknown rlimit is named" {
	configure '.process.rlimits = [{type: "RLIMIT_PATIENCE", soft: 1, hard: 1}]'
	assert_refused RLIMIT_PATIENCE
}

@test "a soft limit above the hard one is refused" {
	configure '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 200, hard: 100}]'
	assert_refused_about rlimit
}

# bats test_tags=vm
@test "a hard limit can be raised and oomScoreAdj lowered, even in a user namespace" {
	require_sys_resource
	chown 100000:100000 "$ROOTFS"
	set_script 'ulimit -Hn; cat /proc/self/oom_score_adj' 'user_namespace(100000) | user(1; 1)
		| .process += {oomScoreAdj: -998, rlimits: [{type: "RLIMIT_NOFILE", soft: 900, hard: 9000}]}'
	run prlimit --nofile=500:600 "${RUNTIME[@]}" run "$ID"
	assert_prints 9000 -998
}

@test "oomScoreAdj is the config's, or else the caller's" {
	set_script 'cat /proc/self/oom_score_adj'
	run choom -n 300 -- "${RUNTIME[@]}" run "$ID"
	assert_prints 300
	configure '.process.oomScoreAdj = 555'
	run choom -n 300 -- "${RUNTIME[@]}" run "$ID"
	assert_prints 555
}

@test "scheduler sets the policy and the nice value" {
	run_script "$SHOW_SCHEDULING" '.process.scheduler = {policy: "SCHED_BATCH", nice: 7}'
	assert_prints "7 0 3"
	run_script "$SHOW_SCHEDULING" 'user(1; 1) | .process.scheduler = {policy: "SCHED_OTHER", nice: -5}'
	assert_prints "-5 0 0"
	run_script "$SHOW_SCHEDULING" '.process.scheduler = {policy: "SCHED_IDLE"}'
	assert_matches "$output" ' 0 5$'
}

# bats test_tags=vm
@test "scheduler sets real-time and deadline policies, with their flags" {
	[[ ! -e /sys/fs/cgroup/cpu/cpu.rt_runtime_us ]] || skip "the host gives new cgroups no real-time budget"
	configure '.process.scheduler = {policy: "SCHED_FIFO", priority: 12}'
	start_container
	assert_matches "$(chrt -p "$(container_pid)")" 'SCHED_FIFO.*priority: 12'

	write_process '.args = ["sleep", "1000"] | .scheduler = {policy: "SCHED_DEADLINE",
		runtime: 50000000, deadline: 90000000, period: 100000000, flags: ["SCHED_FLAG_RESET_ON_FORK"]}'
	detached exec --detach --pid-file exec.pid --process process.json "$ID"
	assert_matches "$(chrt -p "$(<exec.pid)")" 'SCHED_DEADLINE\|SCHED_RESET_ON_FORK.*50000000/90000000/100000000'
}

@test "an unknown scheduler policy or flag is named" {
	configure '.process.scheduler = {policy: "SCHED_WHIM"}'
	assert_refused SCHED_WHIM
	configure '.process.scheduler = {policy: "SCHED_OTHER", flags: ["SCHED_FLAG_WHIM"]}'
	assert_refused SCHED_FLAG_WHIM
}

@test "ioPriority sets the class and the level" {
	run_script ionice '.process.ioPriority = {class: "IOPRIO_CLASS_BE", priority: 6}'
	assert_prints "best-effort: prio 6"
	run_script ionice '.process.ioPriority = {class: "IOPRIO_CLASS_RT", priority: 2}'
	assert_prints "realtime: prio 2"
	run_script ionice '.process.ioPriority = {class: "IOPRIO_CLASS_IDLE", priority: 0}'
	assert_prints idle
}

@test "an unknown I/O class is named" {
	configure '.process.ioPriority = {class: "IOPRIO_CLASS_WHIM", priority: 0}'
	assert_refused IOPRIO_CLASS_WHIM
}

@test "exec inherits the scheduler and the I/O priority" {
	configure '.process += {scheduler: {policy: "SCHED_BATCH", nice: 3}, ioPriority: {class: "IOPRIO_CLASS_BE", priority: 5}}'
	start_container
	run inside "$SHOW_SCHEDULING; ionice"
	assert_prints "3 0 3" "best-effort: prio 5"
}

@test "execCPUAffinity pins exec'd processes, and not init" {
	configure '.process.execCPUAffinity = {initial: "0", final: "0"}'
	start_container
	run inside "$SHOW_AFFINITY"
	assert_prints 0
	assert_equal "$(grep Cpus_allowed_list "/proc/$(container_pid)/status")" "$(grep Cpus_allowed_list /proc/self/status)"
}

@test "a process file's final affinity replaces its initial one" {
	last=$(($(nproc) - 1))
	start_container
	write_process ".execCPUAffinity = {initial: \"0\", final: \"$last\"} | .args = [\"grep\", \"Cpus_allowed_list\", \"/proc/self/status\"]"
	run runtime exec --process process.json "$ID"
	assert_prints $'Cpus_allowed_list:\t'"$last"
}

@test "the container is not held to the CPUs that its caller is pinned to" {
	set_script "$SHOW_AFFINITY"
	run taskset -c 0 "${RUNTIME[@]}" run "$ID"
	assert_prints "$(sh -c "$SHOW_AFFINITY")"
}

@test "memoryPolicy sets the mode, nodes and flags, for init and exec" {
	show='head -n1 /proc/self/numa_maps | cut -d" " -f2'
	run_script "$show" '.linux.memoryPolicy = {mode: "MPOL_INTERLEAVE", nodes: "0"}'
	assert_prints interleave:0
	run_script "$show" '.linux.memoryPolicy = {mode: "MPOL_LOCAL"}'
	assert_prints local
	set_script 'sleep 1000' '.linux.memoryPolicy = {mode: "MPOL_BIND", nodes: "0-0", flags: ["MPOL_F_STATIC_NODES"]}'
	start_container
	run inside "$show"
	assert_prints bind=static:0
}

@test "an unknown memory policy is named" {
	configure '.linux.memoryPolicy = {mode: "MPOL_WHIM", nodes: "0"}'
	assert_refused MPOL_WHIM
}

@test "personality LINUX32 applies to init and exec" {
	set_script 'uname -m; exec sleep 1000' '.linux.personality = {domain: "LINUX32"}'
	start_container
	wait_for file_has "$OUT" "$(setarch linux32 uname -m)"
	run inside 'uname -m'
	assert_prints "$(setarch linux32 uname -m)"
}

@test "an unknown personality is named" {
	configure '.linux.personality = {domain: "MULTICS"}'
	assert_refused MULTICS
}
