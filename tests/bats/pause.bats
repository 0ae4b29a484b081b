#!/usr/bin/env bats
# pause and resume.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats file_tags=vm

is_frozen() {
	if is_cgroup_v2; then
		[[ $(cgroup_value cgroup.events) == *"frozen 1"* ]]
	else
		[[ $(cgroup_value freezer.state) == FROZEN ]]
	fi
}

@test "a paused container handles a signal only after resume" {
	set_script 'trap "echo woken" USR1; echo ready; while :; do sleep 1000 & wait || :; done'
	start_container
	wait_for file_has "$OUT" ready
	runtime pause "$ID"
	is_frozen
	runtime kill "$ID" USR1
	assert_status paused
	assert_equal "$(<"$OUT")" ready

	runtime resume "$ID"
	assert_status running
	wait_for file_has "$OUT" woken
}

@test "pause and resume fail in the wrong state" {
	start_container
	run runtime resume "$ID"
	assert_failure "not paused"
	runtime kill "$ID" KILL
	wait_for has_status stopped
	run runtime pause "$ID"
	assert_failure "not running"
}

@test "SIGKILL ends a paused container" {
	start_container
	runtime pause "$ID"
	runtime kill "$ID" KILL
	wait_for has_status stopped
}

@test "a paused container takes updates, and is deleted only by force" {
	start_container
	runtime pause "$ID"
	runtime update --pids-limit 21 "$ID"
	assert_cgroup pids.max 21
	is_frozen
	run runtime delete "$ID"
	assert_failure paused
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "exec refuses a paused container, and with --ignore-paused waits for resume" {
	start_container
	runtime pause "$ID"
	run runtime exec "$ID" true
	assert_failure paused

	background "${RUNTIME[@]}" exec --ignore-paused "$ID" echo ran </dev/null >"$OUT"
	runner=$!
	wait_for awk 'END { exit NR < 2 }' "$(cgroup_directory freezer)/cgroup.procs"
	assert_equal "$(<"$OUT")" ""
	runtime resume "$ID"
	finish "$runner"
	assert_success
	assert_equal "$(<"$OUT")" ran
}
