#!/usr/bin/env bats
# kill, and the signals that run and exec pass on.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Prints the name of each signal that it gets.
REPORTER='for name in HUP INT QUIT USR1 USR2 TERM 37; do trap "echo got $name" $name; done
	echo ready; while :; do sleep 1000 & wait || :; done'

start_reporter() {
	set_script "$REPORTER"
	start_container
	wait_for file_has "$OUT" ready
}

@test "kill sends SIGTERM by default" {
	start_reporter
	runtime kill "$ID"
	wait_for file_has "$OUT" "got TERM"
}

@test "kill takes a signal by number or by name, in either case, with or without SIG" {
	start_reporter
	for pair in 1:HUP USR1:USR1 SIGUSR2:USR2 sigterm:TERM quit:QUIT 37:37; do
		runtime kill "$ID" "${pair%:*}"
		wait_for file_has "$OUT" "got ${pair#*:}"
	done
}

@test "kill names an unknown signal" {
	start_container
	run runtime kill "$ID" SIGNOPE
	assert_failure SIGNOPE
	assert_status running
}

@test "signal 0 tells whether the container runs" {
	start_container
	runtime kill "$ID" 0
	runtime kill "$ID" 9
	wait_for has_status stopped
	run runtime kill "$ID" 0
	assert_failure "not running"
}

@test "a created container can be killed" {
	create_container
	runtime kill "$ID" KILL
	wait_for has_status stopped
}

@test "kill fails on a stopped container, but kill --all does not" {
	set_script true
	runtime run --keep "$ID"
	run runtime kill "$ID" 9
	assert_failure "not running"
	runtime kill --all "$ID" 9
}

# bats test_tags=vm
@test "kill --all ends every process in the host's pid namespace, after init has gone" {
	set_script 'sleep 1000 & echo $! >/orphan' 'without_namespace("pid")'
	start_container
	wait_for has_status stopped
	runtime kill -a "$ID" 9
	wait_for has_exited "$(<"$ROOTFS/orphan")"
}

@test "SIGKILL ends every process of a container in the host's pid namespace" {
	set_script 'sleep 1000 & echo $! >/child; echo ready; wait' 'without_namespace("pid")'
	start_container
	wait_for file_has "$OUT" ready
	runtime kill "$ID" KILL
	wait_for has_exited "$(<"$ROOTFS/child")"
}

@test "run passes signals on, and reports death by a signal as 128 plus its number" {
	set_script "$REPORTER"
	background "${RUNTIME[@]}" run "$ID" </dev/null >"$OUT"
	runner=$!
	wait_for file_has "$OUT" ready
	for signal in HUP USR1 USR2 TERM 37; do
		kill -s "$signal" "$runner"
		wait_for file_has "$OUT" "got $signal"
	done
	runtime kill "$ID" KILL
	finish "$runner"
	assert_exit 137
	assert_nothing_left
}

@test "exec passes signals on" {
	start_container
	background "${RUNTIME[@]}" exec "$ID" sh -c 'echo ready; exec sleep 1000' </dev/null >"$OUT"
	runner=$!
	wait_for file_has "$OUT" ready
	kill -TERM "$runner"
	finish "$runner"
	assert_exit 143
	assert_json "$(runtime ps --format json "$ID")" 'length == 1'
}

@test "the program starts with no signal blocked, and ignores none that its caller did not" {
	configure '.process.args = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]'
	run env --default-signal "${RUNTIME[@]}" run "$ID"
	assert_prints $'SigBlk:\t0000000000000000' $'SigIgn:\t0000000000000000'
}
