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
@test "podman in a microVM: pause" { scenario_pause_machine; }
@test "podman in a microVM: stop" { scenario_stop; }

@test "podman in a microVM: a pod whose first container is not marked as its sandbox is refused" {
	cli pod create --infra-image "$BUSYBOX" --infra-command "httpd -f -h /www" -p 8080:80 pod
	run client run -d --pod pod "$BUSYBOX" true
	assert_failure "did not mark it as a sandbox"
	wait_for prints hello fetch http://192.0.2.1:8080/
}
