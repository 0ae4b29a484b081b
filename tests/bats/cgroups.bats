#!/usr/bin/env bats
# Where a container's cgroup is, what it sees of it, and that limits hold.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats file_tags=vm

# Prints the distinct paths of the hierarchies that are mounted on the host.
cgroup_paths() {
	if [[ -e /sys/fs/cgroup/unified ]] || is_cgroup_v2; then
		cut -d: -f3 "/proc/$1/cgroup"
	else
		grep -v ^0: "/proc/$1/cgroup" | cut -d: -f3
	fi | sort -u
}

@test "init is in cgroupsPath in every hierarchy from create on, and missing parents are made" {
	parent=$CGROUP
	CGROUP+=/pod/member
	configure ".linux.cgroupsPath = \"$CGROUP\" | .linux.resources.pids.limit = 40"
	create_container
	assert_equal "$(cgroup_paths "$(container_pid)")" "$CGROUP"
	assert_cgroup pids.max 40
	runtime delete "$ID"
	assert_nothing_left
	rmdir /sys/fs/cgroup{,/*}"$parent"{/pod,} 2>/dev/null || true
}

@test "without cgroupsPath, or with a relative one, the container still gets a cgroup of its own" {
	for pair in "null:$ID" "\"relative-$ID\":relative-$ID"; do
		configure ".linux.cgroupsPath = ${pair%:*}"
		create_container
		CGROUP=$(grep -E '^0::|:pids:' "/proc/$(container_pid)/cgroup" | head -n1 | cut -d: -f3)
		assert_contains "$CGROUP" "${pair#*:}"
		runtime delete "$ID"
		assert_nothing_left
	done
}

@test "the cgroup mount shows the container's own limits, read-only" {
	# Without a cgroup namespace, cgroup v2 may show the whole tree.
	script='cd /sys/fs/cgroup; cd pids 2>/dev/null || cd ".$(sed -n s/^0:://p /proc/self/cgroup)" 2>/dev/null || :; cat pids.max; mkdir child'
	run_script "$script" '.linux.resources.pids.limit = 33 | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["ro", "nosuid"])'
	assert_failure 33 "Read-only file system"
	run_script "$script" 'namespace("cgroup")'
	assert_failure 33 "Read-only file system"
}

@test "delete removes the cgroups that the container made below its own" {
	run_script 'cd /sys/fs/cgroup; cd pids 2>/dev/null || :; mkdir -p a/b; echo $$ >a/b/cgroup.procs' \
		'namespace("cgroup") | grant(["DAC_OVERRIDE"]) | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])'
	assert_success
	assert_nothing_left
}

@test "root of a user namespace cannot raise its limits through a writable cgroup mount" {
	require_cgroup_v2
	chown 100000:100000 "$ROOTFS"
	run_script 'cd /sys/fs/cgroup; cat pids.max; echo max >pids.max' 'user_namespace(100000) | namespace("cgroup")
		| .linux.resources.pids.limit = 33 | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])'
	assert_failure 33 "Permission denied"
}

@test "a program that exceeds the memory limit is killed" {
	run_script 'exec dd if=/dev/zero of=/dev/null bs=64M count=1' '.linux.resources.memory = {limit: 16777216, swap: 16777216}'
	assert_exit 137
	assert_nothing_left
}

@test "forks fail at the pids limit" {
	run_script 'for n in $(seq 30); do sleep 1000 & done' '.linux.resources.pids.limit = 20'
	assert_failure "can't fork"
}

@test "the container runs only on its cpuset" {
	run_script 'grep _allowed_list /proc/self/status' '.linux.resources.cpu = {cpus: "0", mems: "0"}'
	assert_prints $'Cpus_allowed_list:\t0' $'Mems_allowed_list:\t0'
}

# bats test_tags=unlike-runc
@test "a container starts under a memory limit of 512 KiB, with one pid" {
	configure '.process.args = ["echo", "small"] | .linux.resources += {memory: {limit: 524288, swap: 524288}, pids: {limit: 1}}'
	run runtime run "$ID"
	assert_prints small
}

@test "a memory limit too small to start in fails, and leaves nothing" {
	run_script true '.linux.resources.memory = {limit: 8192, swap: 8192}'
	assert_failure
	assert_nothing_left
}

@test "a frozen cgroup is refused" {
	configure 'del(.linux.resources)'
	frozen=$(cgroup_directory freezer)
	mkdir "$frozen"
	if is_cgroup_v2; then echo 1 >"$frozen/cgroup.freeze"; else echo FROZEN >"$frozen/freezer.state"; fi
	run create_container
	[[ ! -d $frozen ]] || rmdir "$frozen"
	assert_failure frozen
}

# bats test_tags=vm,unlike-runc
@test "deleting a stopped container spares the one that has taken over its cgroup" {
	set_script true
	runtime run --keep earlier </dev/null
	set_script 'sleep 1000'
	start_container
	runtime kill --all earlier KILL
	runtime delete earlier
	assert_status running
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "cgroups nested deeper than the runtime can open files are listed and removed" {
	start_container
	local deepest
	deepest=$(cgroup_directory freezer)$(printf '/d%.0s' {1..150})
	mkdir -p "$deepest" "$(cgroup_directory freezer)"/{a,z}/below
	container_pid >"$deepest/cgroup.procs"
	ulimit -n 100
	assert_equal "$(runtime ps --format json "$ID")" "[$(container_pid)]"
	runtime delete --force "$ID"
	assert_nothing_left
}

# bats test_tags=unlike-runc
@test "a failed create leaves a cgroup that was there before" {
	mkdir "$(cgroup_directory pids)"
	configure '.process.args = ["absent"]'
	run create_container
	assert_failure absent
	rmdir "$(cgroup_directory pids)"
	assert_nothing_left
}
