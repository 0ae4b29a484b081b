#!/usr/bin/env bats
# `agentbox doctor` on a host with KVM.

load ../helpers

@test "doctor: microVMs are available, and one holds its program" {
	run "$AGENTBOX" doctor --format json
	assert_json "$output" '[.checks[] | select(.name == "kvm" or .name == "guest-kernel").status] == ["ok", "ok"]'
	echo '{"isolation": "vm", "network": {}, "limits": {"memory": "64m"}}' >policy.json
	run "$AGENTBOX" doctor --sandbox --policy policy.json --format json
	assert_success
	assert_json "$output" '.checks | all(.status == "ok") and map(.name)[-2:] == ["microvm", "memory"]'
}
