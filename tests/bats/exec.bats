#!/usr/bin/env bats
# exec: one more process in a container.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats test_tags=vm
@test "exec joins every namespace and cgroup of init, and returns its program's status" {
	configure 'namespace("cgroup") | namespace("time")'
	start_container
	run inside 'for ns in cgroup ipc mnt net pid time uts; do test /proc/self/ns/$ns -ef /proc/1/ns/$ns; done
		cmp /proc/self/cgroup /proc/1/cgroup; hostname; exit 7'
	assert_exit 7
	assert_equal "$output" box
}

@test "exec inherits the config's user, directory, environment, limits and filter" {
	configure 'user(1000; 2000) | .process += {cwd: "/tmp", oomScoreAdj: 123,
		rlimits: [{type: "RLIMIT_NOFILE", soft: 77, hard: 88}]} | .process.env += ["A=config"]
		| seccomp([{names: ["acct"], action: "SCMP_ACT_ERRNO"}])'
	start_container
	run inside 'echo $(id -u) $(id -g) $PWD $A $(ulimit -n) $(cat /proc/self/oom_score_adj)
		grep -E "^(NoNewPrivs|Seccomp):" /proc/self/status'
	assert_prints "1000 2000 /tmp config 77 123" $'NoNewPrivs:\t1' $'Seccomp:\t2'
}

@test "words after the id belong to the program" {
	start_container
	run runtime exec "$ID" echo --help -d -- "two words" ""
	assert_prints "--help -d -- two words "
}

@test "--cwd and --env override the config" {
	configure '.process.env += ["A=config", "B=config"]'
	start_container
	run runtime exec --cwd /etc --env A=flag --env "C=x=y,z" "$ID" sh -c 'echo $PWD $A $B $C'
	assert_prints "/etc flag config x=y,z"
	run runtime exec -e A=short "$ID" sh -c 'echo $A'
	assert_prints short
}

@test "--user and --additional-gids set the ids" {
	configure 'user(5; 6)'
	start_container
	run runtime exec -u 1 "$ID" id
	assert_prints "uid=1 gid=6"
	run runtime exec -g 9 "$ID" id
	assert_matches "$output" "^uid=5 gid=6 groups=9"
	run runtime exec --user 1000:2000 --additional-gids 30 --additional-gids 40 "$ID" id -G
	assert_prints "2000 30 40"
}

# bats test_tags=unlike-runc
@test "--user takes only numbers that are ids" {
	start_container
	for user in nobody 1x 1:x -5 4294967296; do
		run runtime exec --user="$user" "$ID" touch /tmp/ran
		assert_failure
	done
	test ! -e "$ROOTFS/tmp/ran"
}

@test "--cap adds capabilities" {
	configure 'grant(["CHOWN"])'
	start_container
	run runtime exec --cap CAP_KILL --cap CAP_SETGID "$ID" grep ^Cap /proc/self/status
	assert_prints "$(capability_sets 0 0x61 0x61 0x61 0)"
	run runtime exec -c CAP_KILL "$ID" grep ^Cap /proc/self/status
	assert_prints "$(capability_sets 0 0x21 0x21 0x21 0)"
}

@test "--no-new-privs sets the flag for that process" {
	configure '.process.noNewPrivileges = false'
	start_container
	run runtime exec "$ID" grep NoNewPrivs /proc/self/status
	assert_prints $'NoNewPrivs:\t0'
	run runtime exec --no-new-privs "$ID" grep NoNewPrivs /proc/self/status
	assert_prints $'NoNewPrivs:\t1'
}

@test "--process-label is refused on a host without SELinux" {
	[[ ! -e /sys/fs/selinux/enforce ]] || skip "the host has SELinux"
	start_container
	run runtime exec --process-label system_u:system_r:container_t:s0 "$ID" true
	assert_failure
}

@test "--process replaces the config's process" {
	configure '.process.env += ["A=config"]'
	start_container
	write_process '. + {args: ["sh", "-c", "echo $(id -G) $PWD ${A:-unset} $B $(ulimit -n)"], cwd: "/tmp",
		env: ["PATH=/bin", "B=file"], user: {uid: 9, gid: 8, additionalGids: [7]},
		rlimits: [{type: "RLIMIT_NOFILE", soft: 55, hard: 55}]}'
	run runtime exec --process process.json "$ID"
	assert_prints "8 7 /tmp unset file 55"
}

@test "a process file's capabilities replace the config's" {
	configure 'grant(["CHOWN"])'
	start_container
	write_process '.capabilities[] = ["CAP_KILL"] | .args = ["grep", "^Cap", "/proc/self/status"]'
	run runtime exec -p process.json "$ID"
	assert_prints "$(capability_sets 0 0x20 0x20 0x20 0)"
}

# bats test_tags=unlike-runc
@test "a process file without capabilities gets none" {
	configure 'grant(["CHOWN"])'
	start_container
	write_process 'del(.capabilities) | .args = ["grep", "^Cap", "/proc/self/status"]'
	run runtime exec -p process.json "$ID"
	assert_prints "$(capability_sets 0 0 0 0 0)"
}

@test "a missing process file is named" {
	start_container
	run runtime exec --process nowhere.json "$ID"
	assert_failure nowhere.json
}

@test "--detach returns at once, and the process ends with the container" {
	start_container
	detached exec -d --pid-file exec.pid "$ID" sleep 2000
	wait_for grep -qa 2000 "/proc/$(<exec.pid)/cmdline"
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "exec's own failures have status 255 and spare the container" {
	start_container
	run runtime exec "$ID" nope
	assert_exit 255
	assert_failure nope 'executable file not found in $PATH'
	run detached exec --detach "$ID" /etc/passwd
	assert_failure /etc/passwd 'permission denied'
	run runtime exec --cwd /nowhere "$ID" true
	assert_failure /nowhere
	run runtime exec "$ID"
	assert_failure
	assert_equal "$(runtime ps --format json "$ID")" "[$(container_pid)]"
}

@test "exec works in a created container, which can still be started" {
	create_container
	run inside hostname
	assert_prints box
	assert_status created
	runtime start "$ID"
	assert_status running
}

@test "exec refuses a stopped container" {
	set_script true
	runtime run --keep "$ID"
	run runtime exec "$ID" true
	assert_failure stopped
}

@test "several execs run at once" {
	start_container
	for n in {1..8}; do
		background "${RUNTIME[@]}" exec "$ID" sh -c "exit $n" </dev/null
		pids[n]=$!
	done
	for n in {1..8}; do
		finish "${pids[n]}"
		assert_exit "$n"
	done
}

# bats test_tags=vm
@test "--cgroup puts the process in an existing child cgroup" {
	start_container
	run runtime exec --cgroup child "$ID" true
	assert_failure child

	for directory in $(cgroup_directories); do
		[[ ! -e $directory/cpuset.cpus || -e $directory/cgroup.controllers ]] ||
			echo 1 >"$directory/cgroup.clone_children"
		mkdir "$directory/child"
	done
	run runtime exec --cgroup child "$ID" sh -c 'cut -d: -f3 /proc/self/cgroup | sort -u'
	assert_success
	assert_contains "$output" "$CGROUP/child"
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "--cgroup CONTROLLER:PATH moves the process in that hierarchy only" {
	require_cgroup_v1
	start_container
	mkdir "$(cgroup_directory pids)/child"
	run runtime exec --cgroup pids:child "$ID" grep child /proc/self/cgroup
	assert_matches "$output" "^[0-9]+:pids:$CGROUP/child$"
	run runtime exec --cgroup nosuch:child "$ID" true
	assert_failure nosuch
}

@test "--cgroup cannot leave the container's cgroup" {
	start_container
	run runtime exec --cgroup .. "$ID" true
	assert_failure ..
}

# bats test_tags=vm
@test "exec follows an init that moved to a child cgroup and enabled controllers" {
	require_cgroup_v2
	start_container
	top=$(cgroup_directory pids)
	mkdir "$top/init.scope"
	container_pid >"$top/init.scope/cgroup.procs"
	echo +memory >"$top/cgroup.subtree_control"
	run runtime exec "$ID" cat /proc/self/cgroup
	assert_prints "0::$CGROUP/init.scope"
}
