#!/usr/bin/env bats
# The engines' scenarios, with agentbox-vm as podman's runtime.

load ../engines/helpers
load ../engines/scenarios

setup_file() {
	start_engine podman
}

@test "podman in a microVM: output and exit status" { scenario_run; }
@test "podman in a microVM: a terminal" { scenario_terminal; }
@test "podman in a microVM: exec" { scenario_exec; }
@test "podman in a microVM: cp" { scenario_cp; }
@test "podman in a microVM: a missing program gives 127" { scenario_missing_program; }
