#!/usr/bin/env bats
# --systemd-cgroup without root. The runtime is called from outside the user manager's subtree, as
# it is from a login session, so it cannot move a process into the scope by itself.
# shellcheck disable=SC2016 # jq expands the filters

load helpers

USER_ID=4321
AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups
	env "XDG_RUNTIME_DIR=/run/user/$USER_ID" "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/$USER_ID/bus")

setup_file() {
	require_lab_systemd
	useradd --uid "$USER_ID" --user-group --no-log-init tenant
	systemctl start "user@$USER_ID.service"
}

teardown_file() {
	systemctl stop "user@$USER_ID.service"
	userdel tenant
}

setup() {
	setup_bundle
	RUNTIME=("${AS_USER[@]}" "${RUNTIME[@]}")
	use_scope user.slice "/user.slice/user-$USER_ID.slice/user@$USER_ID.service"
	configure 'namespace("user") | del(.linux.resources)
		| .linux["uidMappings", "gidMappings"] = [{containerID: 0, hostID: $id, size: 1}]' \
		--argjson id "$USER_ID"
	chown -R "$USER_ID:$USER_ID" "$WORK"
}

manager() {
	"${AS_USER[@]}" systemctl --user "$@"
}

@test "rootless: the container is in the user's scope, exec joins it, and delete removes it" {
	start_container
	assert_in_cgroup "$(container_pid)"
	run inside 'cat /proc/self/cgroup'
	assert_prints "0::$CGROUP"
	runtime delete --force "$ID"
	unit_is_gone
	assert_nothing_left
}

@test "rootless: limits and an update survive a reload" {
	configure '.linux.resources = {memory: {limit: 67108864}, pids: {limit: 99},
		cpu: {quota: 25000, period: 50000}}'
	start_container
	assert_lasting memory.max 67108864 pids.max 99 cpu.max "25000 50000"
	runtime update --memory 33554432 "$ID"
	assert_lasting memory.max 33554432 pids.max 99
}

@test "rootless: pause freezes the scope" {
	start_container
	runtime pause "$ID"
	assert_contains "$(cgroup_value cgroup.events)" "frozen 1"
	runtime resume "$ID"
	assert_status running
}

@test "rootless: a limit whose controller is not delegated fails create, and leaves no unit" {
	configure '.linux.resources.cpu.cpus = "0"'
	assert_refused cpuset
	unit_is_gone
}
