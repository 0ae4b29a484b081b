#!/usr/bin/env bats
# podman as an ordinary user who has subordinate ids, and no cgroup of their own.

load helpers
load scenarios

setup_file() {
	ROOTLESS=subids start_engine podman
}

@test "rootless podman: run passes on the output and the exit code" { scenario_run; }
@test "rootless podman: run on a terminal" { scenario_terminal; }
@test "rootless podman: piped stdin arrives whole" { scenario_stdin; }
@test "rootless podman: exec joins a detached container" { scenario_exec; }
@test "rootless podman: exec on a terminal" { scenario_exec_terminal; }
@test "rootless podman: stop delivers SIGTERM" { scenario_stop; }
@test "rootless podman: kill" { scenario_kill; }
@test "rootless podman: a published port" { scenario_port; }
@test "rootless podman: volumes" { scenario_volume; }
@test "rootless podman: a missing program gives 127" { scenario_missing_program; }
@test "rootless podman: --user" { scenario_user; }
@test "rootless podman: --init" { scenario_init; }
@test "rootless podman: cp" { scenario_cp; }
@test "rootless podman: --network container:" { scenario_network_container; }

@test "rootless podman: the container's ids are the user's and the subordinate ones" {
	start_service --user 1000:1000
	assert_equal "$(inspect OCIRuntime)" agentbox
	run inside 'xargs </proc/1/uid_map'
	assert_prints "0 4321 1 1 200000 65536"
	run engine enter stat -c %u:%g "/proc/$(container_pid)"
	assert_prints 200999:200999
}

@test "rootless podman: --userns keep-id" {
	run client run --rm --userns keep-id -v "$WORK:/work" "$BUSYBOX" sh -c 'id -u; touch /work/mine'
	assert_prints 4321
	assert_equal "$(stat -c %u mine)" 4321
}
