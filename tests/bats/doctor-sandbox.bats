#!/usr/bin/env bats
# `agentbox doctor --sandbox` passes a sandbox that holds, and fails one that does not.
# bats file_tags=unlike-runc

load helpers
load throwaway

DEFAULT_CHECKS='["workspace", "neighbour", "git", "directories", "system", "home", "dotenv", "socket",
	"environment", "processes", "capabilities", "setuid", "system-calls", "loopback", "tcp", "udp", "dns"]'

setup() {
	: "${AGENTBOX_LAB:?run this under tests/lab/jail.sh or tests/lab/vm.sh}"
	chmod a+x "$BATS_RUN_TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -m 1777 scratch
	echo the-real-key >key
	jq -n --arg key "$PWD/key" '{network: {allow: ["*.example.com"]}, timeout: "10m",
		secrets: [{env: "API_KEY", file: $key, hosts: ["api.example.com"]}],
		limits: {memory: "64m", pids: 40, cpus: 0.1}}' >policy.json
	DOCTOR=(env TMPDIR="$PWD/scratch" "$AGENTBOX" doctor --sandbox --format json)
}

teardown() {
	cd /
	drop_throwaways
}

# assert_checks STATUS NAMES: exactly these checks have that status, and the canaries are gone.
assert_checks() {
	assert_json "$output" "[.checks[] | select(.status == \"$1\").name] == $2" &&
		assert_equal "$(ls -A scratch)" ""
}

# replace_do SCRIPT: the doctor's `agentbox do` becomes SCRIPT, with the command as its arguments.
replace_do() {
	cp "$AGENTBOX" real
	DOCTOR[2]=$PWD/real
	throwaway "${AGENTBOX%/*}"
	rm "$AGENTBOX"
	# shellcheck disable=SC2016 # the script expands it
	printf '#!/bin/sh\nuntil [ "$1" = -- ]; do shift; done; shift\n%s\n' "$1" >"$AGENTBOX"
	chmod +x "$AGENTBOX"
}

@test "the default sandbox holds, for root and for an ordinary user" {
	run "${DOCTOR[@]}"
	assert_success
	assert_checks ok "$DEFAULT_CHECKS"
	run as_nobody "${DOCTOR[@]}"
	assert_success
	assert_checks ok "$DEFAULT_CHECKS"
}

@test "a policy's gateway, secret, limits and deadline hold" {
	run "${DOCTOR[@]}" --policy policy.json
	assert_success
	assert_checks ok "$DEFAULT_CHECKS"' + ["gateway", "secret", "memory", "pids", "cpus", "timeout"]'
}

@test "a proxy, the caller's or the policy's, fails no check" {
	echo '{"network": {}}' >policy.json
	https_proxy=http://127.0.0.1:3128 run "${DOCTOR[@]}" --policy policy.json
	assert_checks ok "$DEFAULT_CHECKS"' + ["gateway"]'
	echo '{"network": {"proxy": {"url": "http://127.0.0.1:3128"}}}' >policy.json
	run "${DOCTOR[@]}" --policy policy.json
	assert_success
	assert_checks ok "$DEFAULT_CHECKS"
}

@test "an ordinary user's gateway holds" {
	echo '{"network": {"allow": ["*"]}}' >policy.json
	run as_nobody "${DOCTOR[@]}" --policy policy.json
	assert_success
	assert_checks ok "$DEFAULT_CHECKS"' + ["gateway"]'
}

@test "every check fails for a program that is not confined, and the secret is not printed" {
	jq '.limits.cpus = 0.01' policy.json >loose.json # even a busy host grants more
	replace_do 'API_KEY=the-real-key exec "$@"'
	run "${DOCTOR[@]}" --policy loose.json
	assert_exit 1
	assert_checks failed "$DEFAULT_CHECKS"'[1:] + ["secret", "memory", "pids", "cpus", "timeout"]'
	refute_contains "$output" the-real-key
}

@test "a sandbox that runs nothing, or does not start, is no success" {
	replace_do 'exit 0'
	run "${DOCTOR[@]}"
	assert_exit 1
	assert_checks failed "$DEFAULT_CHECKS"'[:13] - ["neighbour", "git"]'
	drop_throwaways
	replace_do 'echo no room; exit 125'
	run "${DOCTOR[@]}"
	assert_failure "no room"
	assert_checks failed '["sandbox"]'
}

@test "what a policy leaves open, or what is too large to try, is said" {
	echo '{"limits": {"pids": 30000}}' >policy.json
	run "${DOCTOR[@]}" --policy policy.json
	assert_success
	assert_checks lacking '["network", "pids"]'
	echo '{"network": {"allow": ["203.0.113.0/24"]}}' >policy.json
	run "${DOCTOR[@]}" --policy policy.json
	assert_success
	assert_checks lacking '["tcp"]'
}

@test "a policy that is invalid, missing or without --sandbox is an error" {
	echo '{"netwrok": {}}' >policy.json
	run "${DOCTOR[@]}" --policy policy.json
	assert_failure netwrok
	run "${DOCTOR[@]}" --policy absent.json
	assert_failure absent.json
	run "$AGENTBOX" doctor --policy policy.json
	assert_failure "needs --sandbox"
}
