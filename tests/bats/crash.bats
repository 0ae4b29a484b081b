#!/usr/bin/env bats
# The runtime is killed, runs out of space, or races with itself; the state stays true.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load helpers
load strace

# The system calls by which the runtime changes something outside itself, or ends. To kill it on
# entering each is to kill it between every two changes.
STEPS='/^(mkdir|rmdir|unlink|rename|write|clone|bind|listen|connect|sendmsg|flock|kill|pidfd_send|bpf|exit_group)'

# with_strace OPTION ARGUMENT...: run a verb as `detached` does, with a trace in $WORK/trace.
with_strace() {
	"${STRACE[@]}" -o "$WORK/trace" -e "$1" "${RUNTIME[@]}" "${@:2}" </dev/null >>"$OUT" 2>&1 3>&-
}

clean_up() {
	runtime delete --force "$ID"
	assert_nothing_left
}

# kill_at_every_step ARRANGE CHECK ARGUMENT...: for each step of the verb, call ARRANGE, kill the
# verb there, call CHECK, and see that delete --force leaves nothing.
kill_at_every_step() {
	local calls call nth code kills=0
	"$1"
	with_strace "trace=$STEPS" "${@:3}"
	mapfile -t calls < <(grep -o '^[a-z0-9_]\+' "$WORK/trace" | sort -u)
	clean_up
	for call in "${calls[@]}"; do
		for ((nth = 1, code = 137; code == 137; nth++)); do
			echo "at $call number $nth"
			"$1"
			code=0
			with_strace "inject=$call:signal=KILL:when=$nth" "${@:3}" 2>/dev/null || code=$?
			((code == 0 || code == 137)) || fail "status $code" "$(<"$OUT")"
			((code == 0)) || kills=$((kills + 1))
			"$2"
			clean_up
		done
	done
	((kills >= 3)) || fail "the verb was killed only $kills times"
}

can_list() {
	runtime list >/dev/null
}

# bats test_tags=vm
@test "create is killed at every step" {
	configure '.linux.resources.pids.limit = 10 | seccomp([])'
	kill_at_every_step true can_list create "$ID"
}

@test "run is killed at every step, with a user namespace, a hook and the host's pid namespace" {
	configure 'user_namespace(100000) | without_namespace("pid") | hook("prestart"; "true")
		| .mounts |= map(select(.type != "proc"))'
	kill_at_every_step true can_list run --detach "$ID"
}

runs_program() {
	[[ $(<"/proc/$(container_pid)/comm") == sleep ]]
}

# Either the program was let go, or the container is still created and can be started.
is_started_or_startable() {
	has_status running || runtime start "$ID" 2>/dev/null || assert_status running
	wait_for runs_program
	assert_status running
}

@test "start is killed at every step, and the status stays true" {
	kill_at_every_step create_container is_started_or_startable start "$ID"
}

still_works() {
	assert_equal "$(inside 'echo alive')" alive
}

@test "exec is killed at every step, and the container carries on" {
	kill_at_every_step start_container still_works exec --detach --pid-file "$WORK/exec" "$ID" sleep 1000
}

@test "delete is killed at every step" {
	kill_at_every_step start_container can_list delete --force "$ID"
}

start_paused() {
	start_container
	runtime pause "$ID"
}

@test "delete is killed at every step, with paused processes in the host's pid namespace" {
	set_script 'sleep 1000 & exec sleep 1000' 'without_namespace("pid")'
	kill_at_every_step start_paused can_list delete --force "$ID"
}

# create_in_growing_state OPTION UNIT: give the state root one more UNIT until create succeeds.
create_in_growing_state() {
	local size
	configure 'seccomp([]) | .annotations.padding = "x" * 10000'
	mkdir "$STATE"
	for ((size = 1; size < 20; size++)); do
		mount -t tmpfs -o "$1=$((size * $2))" tmpfs "$STATE"
		: >"$OUT"
		run create_container
		((status != 0)) || break
		assert_failure "$STATE" 'no space left'
		assert_nothing_left
		umount "$STATE"
	done
	((size > 3))
	assert_status created
}

@test "create leaves nothing when the state root runs out of blocks at any write" {
	create_in_growing_state size "$(getconf PAGESIZE)"
}

@test "create leaves nothing when the state root runs out of inodes at any file" {
	create_in_growing_state nr_inodes 1
}

@test "the other verbs need no space in the state root" {
	mkdir "$STATE"
	mount -t tmpfs -o size=64k,nr_inodes=16 tmpfs "$STATE"
	configure 'seccomp([])'
	create_container
	rm -r "$STATE"/.cache*
	run cp /dev/zero "$STATE/filler"
	run touch "$STATE"/filler{1..16}
	assert_failure 'No space left'
	runtime start "$ID"
	still_works
	runtime update --pids-limit 10 "$ID"
	runtime pause "$ID"
	runtime resume "$ID"
	clean_up
}

# race COMMAND COMMAND: run two verbs on the container at once; WINNERS is how many succeeded.
race() {
	local verb pid pids=()
	: >"$OUT"
	for verb; do
		# shellcheck disable=SC2086 # a verb and its flags
		runtime $verb "$ID" </dev/null >>"$OUT" 2>&1 &
		pids+=("$!")
	done
	WINNERS=0
	for pid in "${pids[@]}"; do
		if wait "$pid"; then WINNERS=$((WINNERS + 1)); fi
	done
}

# assert_one_winner VERB PART: of three at once, one succeeds, and the others say PART.
assert_one_winner() {
	race "$1" "$1" "$1"
	assert_equal "$1: $WINNERS" "$1: 1"
	assert_equal "$(grep -c "$2" "$OUT")" 2
}

@test "of several creates, starts, pauses or deletes at once, one wins" {
	for _ in {1..15}; do
		assert_one_winner create 'already exists'
		assert_one_winner start 'already running'
		assert_one_winner pause 'already paused'
		runtime kill "$ID" KILL
		wait_for has_status stopped
		assert_one_winner delete 'does not exist'
		assert_nothing_left
	done
}

@test "create against delete --force leaves a whole container or none" {
	for _ in {1..30}; do
		race create 'delete --force'
		assert_equal "$WINNERS: $(<"$OUT")" '2: '
		if has_status created 2>/dev/null; then
			runtime start "$ID"
			still_works
			runtime delete --force "$ID"
		fi
		assert_nothing_left
	done
}

@test "start and exec against delete --force leave nothing" {
	write_process .
	for _ in {1..20}; do
		create_container
		race start 'exec --detach --process process.json' 'delete --force'
		assert_nothing_left
	done
}

# Starts a program, process BYSTANDER, under the pid that the container's init had.
reuse_pid() {
	echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
	background sleep 1000
	BYSTANDER=$!
	((BYSTANDER == $1))
}

assert_bystander_is_spared() {
	local pid
	start_container
	pid=$(container_pid)
	runtime kill "$ID" KILL
	wait_for test ! -e "/proc/$pid"
	wait_for reuse_pid "$pid"
	assert_status stopped
	run runtime kill "$ID" KILL
	assert_failure 'not running'
	run runtime exec "$ID" true
	assert_failure stopped
	runtime kill --all "$ID" KILL
	clean_up
	kill -TERM "$BYSTANDER"
	finish "$BYSTANDER"
	assert_exit 143
}

# bats test_tags=vm
@test "a process that has reused init's pid is not signalled, entered or reported" {
	assert_bystander_is_spared
}

# There, a recent kernel's pidfd is enough to tell the two apart.
# bats test_tags=vm
@test "the same holds with the state on a tmpfs" {
	mount --mkdir -t tmpfs tmpfs "$STATE"
	assert_bystander_is_spared
}

@test "the state has a format version, and every verb refuses a later one" {
	local file=$STATE/$ID/state.json saved
	start_container
	saved=$(<"$file")
	assert_json "$saved" '.format == 1'
	jq '.format = 2 | del(.bundle)' <<<"$saved" >"$file"
	for verb in state start kill pause delete 'delete --force'; do
		# shellcheck disable=SC2086 # a verb and its flags
		run runtime $verb "$ID"
		assert_failure "$file" 'format 2' newer
	done
	echo "$saved" >"$file"
	still_works
}

@test "a damaged state file is named, and delete --force frees the id" {
	set_script true
	start_container
	wait_for has_status stopped
	truncate -s 20 "$STATE/$ID/state.json"
	run runtime state "$ID"
	assert_failure "$STATE/$ID/state.json"
	runtime delete --force "$ID"
	run_script 'echo again'
	assert_prints again
	assert_nothing_left
}
