# Assertions. Those without a subject look at the status and output of the last `run`.
# shellcheck shell=bash disable=SC2154 # bats and helpers.bash set the variables

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# refute_contains TEXT PART
refute_contains() {
	[[ $1 != *"$2"* ]] || fail "did not expect: $2" "in: $1"
}

# assert_matches TEXT REGEX
assert_matches() {
	[[ $1 =~ $2 ]] || fail "expected to match: $2" "got: $1"
}

# assert_exit STATUS
assert_exit() {
	((status == $1)) || fail "expected status $1, got $status" "output: $output"
}

assert_success() {
	assert_exit 0
}

# assert_failure [PART...]: it failed, and its output has each PART.
assert_failure() {
	local part
	((status != 0)) || fail "expected a failure" "output: $output" || return
	for part; do
		assert_contains "$output" "$part" || return
	done
}

# assert_prints [LINE...]: it succeeded and printed exactly these lines.
assert_prints() {
	local IFS=$'\n'
	assert_success && assert_equal "$output" "$*"
}

# assert_json JSON CONDITION [JQ OPTION...]
assert_json() {
	[[ $(jq "${@:3}" "$2" <<<"$1") == true ]] || fail "expected to hold: $2" "for: $1"
}

# assert_status created|running|paused|stopped
assert_status() {
	has_status "$1" || fail "expected the status $1" "$(runtime state "$ID" 2>&1)"
}

# Print the processes that live in the container's root, or are the runtime's own.
leftover_processes() {
	find /proc/[0-9]*/root -maxdepth 0 -follow -samefile "$ROOTFS" 2>/dev/null
	pgrep --list-full --full -- "--root $STATE .*$ID"
	return 0
}

# No process, cgroup, mount or state of the container remains.
assert_nothing_left() {
	local left
	left=$(
		leftover_processes
		cgroup_directories
		mounts_under "$ROOTFS"
		mounts_under "$STATE/$ID"
		compgen -G "$STATE/*$ID*" || true
	)
	[[ -z $left ]] || fail "left behind:" "$left"
}

# assert_refused [PART...]: create fails with a message that has each PART, and leaves nothing.
assert_refused() {
	: >"$OUT"
	run create_container
	assert_failure "$@" && assert_nothing_left
}

# assert_refused_about REGEX: the same, for a message that matches REGEX once in lower case.
assert_refused_about() {
	assert_refused "" && assert_matches "${output,,}" "$1"
}
