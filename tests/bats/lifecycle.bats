#!/usr/bin/env bats
# create, start, run and delete, in and out of order.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats test_tags=vm
@test "a container is created, started, killed and deleted" {
	set_script 'echo started; exec sleep 1000'
	create_container
	assert_status created
	assert_equal "$(<"$OUT")" ""

	runtime start "$ID"
	wait_for file_has "$OUT" started
	assert_status running

	runtime kill "$ID" KILL
	wait_for has_status stopped
	runtime delete "$ID"
	assert_nothing_left
}

# bats test_tags=vm
@test "run returns the program's output and status, and leaves nothing" {
	run_script 'echo "pid $$"; exit 42'
	assert_exit 42
	assert_equal "$output" "pid 1"
	assert_nothing_left
}

@test "a program that ends by itself leaves the container stopped" {
	set_script true
	start_container
	wait_for has_status stopped
	runtime delete "$ID"
	assert_nothing_left
}

@test "an id can be used again after delete" {
	set_script 'echo again'
	for _ in 1 2 3; do
		run runtime run "$ID"
		assert_prints again
	done
}

@test "the bundle is named with --bundle or -b, absolute or relative" {
	set_script 'echo found'
	cd "$WORK"
	run runtime run --bundle "$BUNDLE" "$ID"
	assert_prints found
	run runtime run -b box "$ID"
	assert_prints found
	run runtime run --bundle=box/ "$ID"
	assert_prints found
}

@test "the pid file holds the pid of the program, with no newline" {
	create_container
	runtime start "$ID"
	wait_for grep -qx sleep "/proc/$(container_pid)/comm"
	printf %s "$(container_pid)" | cmp - "$BUNDLE/pid"
}

@test "a relative pid file is relative to the caller, not to the bundle" {
	cd "$WORK"
	detached create --bundle "$BUNDLE" --pid-file init.pid "$ID"
	assert_json "$(runtime state "$ID")" ".pid == $(<"$WORK/init.pid")"
}

@test "changes to config.json after create have no effect" {
	set_script 'echo "$WHO"; exec sleep 1000' '.process.env += ["WHO=original"]'
	create_container
	echo broken >config.json
	runtime start "$ID"
	wait_for file_has "$OUT" original
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "run -d returns while the container runs" {
	detached run -d "$ID"
	assert_status running
}

@test "run --keep leaves the stopped container and its cgroup until delete" {
	set_script 'exit 3'
	run runtime run --keep "$ID"
	assert_exit 3
	assert_status stopped
	test -d "$(cgroup_directory memory)"
	runtime delete "$ID"
	assert_nothing_left
}

@test "run --no-subreaper still returns the status" {
	set_script 'exit 5'
	run runtime run --no-subreaper "$ID"
	assert_exit 5
}

@test "a second create with the same id fails and spares the first" {
	start_container
	run detached create "$ID"
	assert_failure "already exists"
	run detached run "$ID"
	assert_failure "already exists"
	assert_status running
}

@test "only a created container can be started" {
	start_container
	run runtime start "$ID"
	assert_failure running
	assert_status running

	runtime kill "$ID" KILL
	wait_for has_status stopped
	run runtime start "$ID"
	assert_failure stopped
}

@test "every verb says so when the container does not exist" {
	for verb in start state kill delete pause resume ps "update --pids-limit 9"; do
		# shellcheck disable=SC2086 # one verb has flags
		run runtime $verb missing
		assert_failure "does not exist"
	done
	run runtime exec missing true
	assert_failure "does not exist"
}

@test "delete --force succeeds for a container that does not exist" {
	run runtime delete --force missing
	assert_prints
}

# bats test_tags=vm
@test "delete refuses a running container, and -f kills it" {
	start_container
	run runtime delete "$ID"
	assert_failure "$ID" running
	assert_status running
	runtime delete -f "$ID"
	assert_nothing_left
}

@test "delete removes a created container without running its program" {
	set_script 'touch /ran'
	create_container
	runtime delete "$ID"
	assert_nothing_left
	test ! -e "$ROOTFS/ran"
}

# bats test_tags=vm
@test "delete ends what init left behind in the host's pid namespace" {
	set_script 'sleep 1000 & echo $! >/orphan' 'without_namespace("pid")'
	start_container
	wait_for has_status stopped
	runtime delete "$ID"
	has_exited "$(<"$ROOTFS/orphan")"
	assert_nothing_left
}

@test "containers with one id under two roots are independent" {
	start_container
	first=$ID
	new_bundle other
	set_script 'echo second'
	run "$AGENTBOX" --root "$WORK/other-state" run "$first"
	assert_prints second
	use_bundle box
	assert_status running
}

@test "an id may have letters, digits and _+-." {
	set_script 'echo ran'
	run runtime run "aZ09_+-.x"
	assert_prints ran
}

@test "an id that is not a plain name is refused" {
	for id in "" . .. a/b ../up "a b"; do
		run detached create "$id"
		assert_failure
	done
	test ! -e "$WORK/up"
	assert_nothing_left
}
