#!/usr/bin/env bats
# A policy's monitor when systemd makes the cgroups.

load helpers
load ../policy

@test "the monitor has a limited scope in the container's slice, which delete ends" {
	setup_policy
	policy '{network: {}, limits: {pids: 30}}'
	start_container
	assert_properties TasksMax=30
	UNIT=$(monitor_field .systemdUnit)
	assert_properties MemoryMax=268435456 Slice=machine.slice
	assert_equal "$(<"/proc/$(monitor_field .pid)/cgroup")" "0::/machine.slice/$UNIT"
	delete_with_monitor
	wait_for unit_is_gone
}
