#!/usr/bin/env bats
# Docker, with the runtime registered as "agentbox".

load helpers
load scenarios

setup_file() {
	start_engine docker
	load_debian
}

@test "docker: run passes on the output and the exit code" { scenario_run; }
@test "docker: python3 runs in a Debian image" { scenario_python; }
@test "docker: run on a terminal" { scenario_terminal; }
@test "docker: piped stdin arrives whole" { scenario_stdin; }
@test "docker: no descriptor of the engine reaches the container" { scenario_descriptors; }
@test "docker: exec joins a detached container" { scenario_exec; }
@test "docker: exec on a terminal" { scenario_exec_terminal; }
@test "docker: stop delivers SIGTERM" { scenario_stop; }
@test "docker: stop kills a program that ignores SIGTERM" { scenario_stop_stubborn; }
@test "docker: kill" { scenario_kill; }
@test "docker: pause and resume" { scenario_pause; }
@test "docker: a paused container can be removed" { scenario_remove_paused; }
@test "docker: update changes the limits" { scenario_update; }
@test "docker: top" { scenario_top; }
@test "docker: stats" { scenario_stats; }
@test "docker: cp" { scenario_cp; }
@test "docker: a published port" { scenario_port; }
@test "docker: volumes" { scenario_volume; }
@test "docker: a missing program gives 127" { scenario_missing_program; }
@test "docker: a file that is not executable gives 126" { scenario_unexecutable_program; }
@test "docker: --init" { scenario_init; }
@test "docker: --user" { scenario_user; }
@test "docker: --pid host" { scenario_pid_host; }
@test "docker: --network container:" { scenario_network_container; }

@test "docker: the runtime under test holds the container" {
	start_service
	assert_runtime_knows "$(inspect Id)" "$(container_pid)" --root "$LAB/docker/exec/runtime-runc/moby"
	run -127 cli run --rm --runtime=runc "$BUSYBOX" true
	assert_failure runc
}

@test "docker: an OOM kill gives 137 and is reported" {
	scenario_oom
	wait_for prints true inspect State.OOMKilled
}

@test "docker: exec of a missing program gives 126" {
	start_service
	run -126 client exec "$NAME" absent
	assert_contains "$output" absent
}

@test "docker: a container restarts with its files" {
	start_service
	inside 'echo kept >/root/note'
	client restart "$NAME"
	run inside 'cat /root/note'
	assert_prints kept
}

@test "docker: names resolve on a user-defined network" {
	cli network create "$NAME"
	client run -d --network "$NAME" "$BUSYBOX" httpd -f -h /www
	wait_for prints hello \
		cli run --runtime=agentbox --rm --network "$NAME" "$BUSYBOX" wget -qO- "http://$NAME/"
}
