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
@test "podman in a microVM: pause" { scenario_pause; }
@test "podman in a microVM: stop" { scenario_stop; }

@test "podman in a microVM: a pod is one machine" {
	cli pod create --infra-image "$BUSYBOX" --infra-command "sleep 1000" -p 8080:80 pod
	client run -d --pod pod "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
	run cli run --runtime=agentbox --rm --pod pod "$BUSYBOX" wget -qO- http://127.0.0.1/
	assert_prints hello
	assert_equal "$(engine enter pgrep -cx agentbox-vmm)" 1
	cli pod rm --force --time 0 pod
}
