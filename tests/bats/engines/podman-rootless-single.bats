#!/usr/bin/env bats
# podman as an ordinary user who has no subordinate ids, and no cgroup of their own.

load helpers
load scenarios

setup_file() {
	ROOTLESS=single start_engine podman
}

@test "podman with one id: run passes on the output and the exit code" { scenario_run; }
@test "podman with one id: run on a terminal" { scenario_terminal; }
@test "podman with one id: piped stdin arrives whole" { scenario_stdin; }
@test "podman with one id: exec on a terminal" { scenario_exec_terminal; }
@test "podman with one id: stop delivers SIGTERM" { scenario_stop; }
@test "podman with one id: kill" { scenario_kill; }
@test "podman with one id: a published port" { scenario_port; }
@test "podman with one id: volumes" { scenario_volume; }

@test "podman with one id: the container's root is the user, and nobody else exists" {
	start_service
	assert_equal "$(inspect OCIRuntime)" agentbox
	run inside 'id -u; xargs </proc/1/uid_map'
	assert_prints 0 "0 4321 1"
	run client exec --user 1000 "$NAME" echo ran
	assert_failure
	refute_contains "$output" $'\nran'
}
