#!/usr/bin/env bats
# The shipped seccomp profiles, unchanged, with --security-opt under Docker and podman, and the
# shipped hooks.d descriptor under podman.

load helpers
load ../profiles

# The tests need different engines, so each starts its own.
setup() {
	# shellcheck disable=SC2034 # client reads it
	NAME=box
}

teardown() {
	teardown_file
}

under() {
	client run --rm --network none --security-opt "seccomp=$PROFILES/$1.json" \
		-v "$(support verdict):/bin/verdict:ro" "$BUSYBOX" "${@:2}"
}

assert_profiles_hold() {
	local profile
	for profile in default agent offline; do
		assert_keeps_promises "$profile"
	done
}

@test "Docker applies each profile as it is" {
	start_engine docker
	assert_profiles_hold
}

@test "podman applies each profile as it is" {
	start_engine podman
	assert_profiles_hold
}

@test "podman runs the event log from its descriptor" {
	start_engine podman
	mkdir hooks.d
	jq --arg log "$LAB/events" '.hook.args[1] = $log' \
		"$PROFILES/../hooks.d/event-log.json" >hooks.d/event-log.json
	run cli --hooks-dir "$LAB/hooks.d" run --rm --network none "$BUSYBOX" true
	assert_success
	wait_for file_has events '"stop"'
	assert_json "$(<events)" 'map(.event) == ["create", "start", "stop"]
		and (map(.id) | unique | length) == 1' --slurp
}
