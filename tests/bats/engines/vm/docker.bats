#!/usr/bin/env bats
# Docker on cgroup v2 with AppArmor. Run it under tests/lab/vm.sh, where each container takes
# seconds to start.
# shellcheck disable=SC2016 # the container's shell expands the scripts

load ../helpers
load ../scenarios

setup_file() {
	start_engine docker
}

@test "docker on cgroup v2: exec joins a detached container" { scenario_exec; }
@test "docker on cgroup v2: pause and resume" { scenario_pause; }
@test "docker on cgroup v2: update changes the limits" { scenario_update; }

@test "docker on cgroup v2: the runtime under test applies the limits and device rules" {
	start_service --memory=64m --cpus=0.5 --pids-limit=16 --cpuset-cpus=0 --device /dev/kvm
	assert_runtime_knows "$(inspect Id)" "$(container_pid)" --root "$LAB/docker/exec/runtime-runc/moby"
	run inside 'cd /sys/fs/cgroup; cat /proc/1/cgroup memory.max cpu.max pids.max cpuset.cpus'
	assert_prints 0::/ $((64 << 20)) "50000 100000" 16 0
	run inside 'true </dev/kvm; echo opened; mknod /dev/log-buffer c 1 11; true </dev/log-buffer'
	assert_failure opened "log-buffer: Operation not permitted"
	run inside 'for i in $(seq 20); do sleep 1000 >/dev/null 2>&1 & done'
	assert_failure "can't fork"
}

@test "docker on cgroup v2: an OOM kill gives 137 and is reported" {
	scenario_oom
	wait_for prints true inspect State.OOMKilled
}

# With CAP_SYS_ADMIN, only the profile stands between the container and mount.
@test "docker with AppArmor: docker-default confines the init and exec" {
	local probe='cat /proc/self/attr/current; mount -t tmpfs tmpfs /root && echo mounted'
	client run -d --cap-add SYS_ADMIN "$BUSYBOX" sh -c "($probe) >/log 2>&1; mv /log /done; sleep 1000"
	wait_for inside 'test -e /done'
	run inside "cat /done; $probe"
	assert_failure
	assert_equal "$(grep -cx 'docker-default (enforce)' <<<"$output")" 2
	assert_equal "$(grep -c 'Permission denied' <<<"$output")" 2
	run cli run --runtime=agentbox --rm --cap-add SYS_ADMIN --security-opt apparmor=unconfined \
		"$BUSYBOX" sh -c "$probe"
	assert_prints unconfined mounted
}
