#!/usr/bin/env bats
# The limits of `agentbox do`, which an ordinary user gets from their systemd manager.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox

load helpers
load ../do

setup() {
	useradd --uid "$TESTER" --user-group --no-log-init limited
	systemctl start "user@$TESTER.service"
	setup_sandbox
	AS_USER+=(XDG_RUNTIME_DIR="/run/user/$TESTER")
}

teardown() {
	teardown_bundle
	systemctl stop "user@$TESTER.service"
	userdel limited
}

@test "do: --memory, --cpus and --pids are the limits of a scope of the user's" {
	start_sandbox --memory 48m --cpus 0.5 --pids 30 'cut -d : -f 3 /proc/self/cgroup; pause ready
		exec dd if=/dev/zero of=/dev/null bs=200M count=1'
	reached ready
	scope=/sys/fs/cgroup$(head -n 1 "$OUT")
	assert_matches "$scope" "user@$TESTER.service/.*\.scope"
	assert_equal "$(cat "$scope"/{memory,cpu,pids}.max | xargs)" '50331648 50000 100000 30'
	resume
	finish "$SANDBOX"
	assert_exit 137
	test ! -e "$scope"
}
