#!/usr/bin/env bats
# podman as root, with the runtime registered as "agentbox".
# shellcheck disable=SC2016 # the container's shell expands the scripts

load helpers
load scenarios

setup_file() {
	start_engine podman
	load_debian
}

@test "podman: run passes on the output and the exit code" { scenario_run; }
@test "podman: python3 runs in a Debian image" { scenario_python; }
@test "podman: run on a terminal" { scenario_terminal; }
@test "podman: piped stdin arrives whole" { scenario_stdin; }
@test "podman: no descriptor of the engine reaches the container" { scenario_descriptors; }
@test "podman: exec joins a detached container" { scenario_exec; }
@test "podman: exec on a terminal" { scenario_exec_terminal; }
@test "podman: stop delivers SIGTERM" { scenario_stop; }
@test "podman: stop kills a program that ignores SIGTERM" { scenario_stop_stubborn; }
@test "podman: kill" { scenario_kill; }
@test "podman: pause and resume" { scenario_pause; }
@test "podman: a paused container can be removed" { scenario_remove_paused; }
@test "podman: update changes the limits" { scenario_update; }
@test "podman: top" { scenario_top; }
@test "podman: stats" { scenario_stats; }
@test "podman: cp" { scenario_cp; }
@test "podman: a published port" { scenario_port; }
@test "podman: volumes" { scenario_volume; }
@test "podman: a missing program gives 127" { scenario_missing_program; }
@test "podman: a file that is not executable gives 126" { scenario_unexecutable_program; }
@test "podman: --init" { scenario_init; }
@test "podman: --user" { scenario_user; }
@test "podman: --pid host" { scenario_pid_host; }
@test "podman: --network container:" { scenario_network_container; }
@test "podman: an OOM kill gives 137" { scenario_oom; }

@test "podman: the runtime under test holds the container" {
	start_service
	assert_runtime_knows "$(inspect Id)" "$(container_pid)"
	run cli info --format '{{.Host.OCIRuntime.Path}} {{.Host.OCIRuntime.Version}}'
	assert_prints "$AGENTBOX $("$AGENTBOX" --version)"
}

@test "podman: exec of a missing program gives 127" {
	start_service
	run -127 client exec "$NAME" absent
	assert_contains "$output" absent
}

@test "podman: --uidmap runs the container's root as another user of the host" {
	start_service --uidmap 0:100000:65536 --gidmap 0:100000:65536
	run inside 'id -u; xargs </proc/1/uid_map; ls /sys/class/net'
	assert_prints 0 "0 100000 65536" eth0 lo
	run engine enter stat -c %u:%g "/proc/$(container_pid)"
	assert_prints 100000:100000
}

@test "podman: --tmpfs starts with the image's files" {
	run client run --rm --read-only --tmpfs /www "$BUSYBOX" \
		sh -c 'cat /www/index.html; stat -fc %T /www; touch /www/new'
	assert_prints hello tmpfs
}
