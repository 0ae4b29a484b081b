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
