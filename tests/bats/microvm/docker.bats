#!/usr/bin/env bats
# The engines' scenarios, with agentbox-vm as docker's runtime.

load ../engines/helpers
load ../engines/scenarios

setup_file() {
	start_engine docker
}

@test "docker in a microVM: output and exit status" { scenario_run; }
@test "docker in a microVM: a terminal" { scenario_terminal; }
@test "docker in a microVM: exec" { scenario_exec; }
@test "docker in a microVM: cp" { scenario_cp; }
@test "docker in a microVM: a missing program gives 127" { scenario_missing_program; }
@test "docker in a microVM: an unexecutable program gives 126" { scenario_unexecutable_program; }
@test "docker in a microVM: piped input" { scenario_stdin; }
@test "docker in a microVM: stop" { scenario_stop; }
@test "docker in a microVM: --init" { scenario_init; }
@test "docker in a microVM: --user" { scenario_user; }

@test "docker in a microVM: an OOM kill gives 137 and is reported" {
	scenario_oom
	wait_for prints true inspect State.OOMKilled
}

@test "docker in a microVM: pause" { scenario_pause_machine; }
@test "docker in a microVM: kill" { scenario_kill; }
@test "docker in a microVM: volumes" { scenario_volume; }

@test "docker in a microVM: update, top and stats" {
	start_service --memory=128m
	client update --memory=32m --memory-swap=32m "$NAME"
	run inside "${HOG[*]/256M/64M}"
	assert_exit 137
	assert_contains "$(client top "$NAME")" agentbox-vmm
	assert_matches "$(client stats --no-stream --format '{{.MemUsage}}' "$NAME")" '^[1-9][0-9.]*MiB / '
}

@test "docker in a microVM: joining its network is refused, and leaves that network working" {
	client run -d -p 8080:80 "$BUSYBOX" httpd -f -h /www
	run cli run --runtime=agentbox --rm --network "container:$NAME" "$BUSYBOX" true
	assert_failure "a microVM cannot share another process's network namespace"
	wait_for prints hello fetch http://192.0.2.1:8080/
}
