#!/usr/bin/env bats
# `agentbox doctor` for a user whose limits come from their systemd manager.

load helpers

USER_ID=4322
AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups env "XDG_RUNTIME_DIR=/run/user/$USER_ID")

setup() {
	useradd --uid "$USER_ID" --user-group --no-log-init patient
	systemctl start "user@$USER_ID.service"
}

teardown() {
	systemctl stop "user@$USER_ID.service"
	userdel patient
}

@test "doctor: an ordinary user has cgroups, and their sandbox keeps to its limits" {
	local policy=/run/user/$USER_ID/policy.json
	run "${AS_USER[@]}" "$AGENTBOX" doctor --format json
	assert_json "$output" '[.checks[] | select(.name == "cgroups" or .name == "gateway").status] == ["ok", "ok"]'
	echo '{"network": {}, "limits": {"memory": "64m", "pids": 40}}' >"$policy"
	run "${AS_USER[@]}" "$AGENTBOX" doctor --sandbox --policy "$policy" --format json
	assert_success
	assert_json "$output" '.checks | all(.status == "ok") and map(.name)[-2:] == ["memory", "pids"]'
}
