#!/usr/bin/env bats
# AppArmor profiles.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats file_tags=vm

has_apparmor() {
	[[ -e /sys/kernel/security/apparmor/profiles ]]
}

# Two profiles that allow everything but one file each.
profiles() {
	for name in passwd group; do
		echo "profile agentbox-test-$name flags=(attach_disconnected) { file, signal, unix, deny /etc/$name r, }"
	done
}

setup_file() {
	if has_apparmor; then profiles | apparmor_parser --quiet --skip-cache --replace; fi
}

teardown_file() {
	if has_apparmor; then profiles | apparmor_parser --quiet --skip-cache --remove; fi
}

require_apparmor() {
	has_apparmor || skip "the host has no AppArmor"
}

@test "the profile confines the program" {
	require_apparmor
	run_script 'cat /proc/self/attr/current /etc/passwd' '.process.apparmorProfile = "agentbox-test-passwd"'
	assert_failure "agentbox-test-passwd (enforce)" "Permission denied"
}

@test "exec has the container's profile, or the one from --apparmor or the process file" {
	require_apparmor
	configure '.process.apparmorProfile = "agentbox-test-passwd" | user(1000; 1000)'
	start_container
	run runtime exec "$ID" cat /proc/self/attr/current
	assert_prints "agentbox-test-passwd (enforce)"
	run runtime exec --apparmor agentbox-test-group "$ID" cat /proc/self/attr/current
	assert_prints "agentbox-test-group (enforce)"
	write_process '.apparmorProfile = "agentbox-test-group" | .args = ["cat", "/etc/group"]'
	run runtime exec --process process.json "$ID"
	assert_failure "Permission denied"
}

@test "the profile applies in a user namespace" {
	require_apparmor
	chown 100000:100000 "$ROOTFS"
	run_script 'echo ran; cat /etc/passwd' 'user_namespace(100000) | .process.apparmorProfile = "agentbox-test-passwd"'
	assert_failure ran "Permission denied"
}

@test "a profile that cannot be applied fails the container" {
	configure '.process.apparmorProfile = "agentbox-test-not-loaded"'
	assert_refused_about apparmor
}
