#!/usr/bin/env bats
# Help, version, global flags and the log.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

VERBS=(create delete events exec features kill list pause ps resume run spec start state update)

# assert_help VERB FLAG...
assert_help() {
	local flag
	run "$AGENTBOX" "$1" --help
	assert_success
	for flag in "${@:2}"; do
		assert_contains "$output" "--$flag"
	done
}

@test "--version and -v give the program's and the spec's version" {
	for flag in --version -v; do
		run "$AGENTBOX" "$flag"
		assert_success
		assert_matches "${lines[0]}" '^[a-z]+ version [0-9]+\.[0-9]+'
		assert_contains "$output" $'\nspec: 1.3.0'
	done
}

@test "--help, -h and help list the verbs and global flags" {
	for request in --help -h help; do
		run "$AGENTBOX" "$request"
		assert_success
		for word in "${VERBS[@]}" --debug --log --log-format --root --systemd-cgroup --rootless; do
			assert_contains "$output" " $word"
		done
	done
}

@test "each verb has help, asked for in three ways" {
	for verb in "${VERBS[@]}"; do
		run "$AGENTBOX" "$verb" --help
		assert_success
		assert_contains "$output" " $verb"
		assert_equal "$("$AGENTBOX" "$verb" -h)" "$output"
		assert_equal "$("$AGENTBOX" help "$verb")" "$output"
	done
}

@test "a verb's help lists its flags" {
	shared=(console-socket pidfd-socket pid-file preserve-fds)
	assert_help create "${shared[@]}" bundle no-pivot no-new-keyring
	assert_help run "${shared[@]}" bundle no-pivot no-new-keyring detach keep no-subreaper
	assert_help exec "${shared[@]}" cwd env tty user additional-gids process detach process-label \
		apparmor no-new-privs cap cgroup ignore-paused
	assert_help update resources blkio-weight cpu-{period,quota,burst,share,rt-period,rt-runtime,idle} \
		cpuset-{cpus,mems} memory memory-{reservation,swap} pids-limit l3-cache-schema mem-bw-schema
	assert_help delete force
	assert_help list format quiet
	assert_help ps format
	assert_help spec bundle rootless
}

@test "an unknown verb or flag is named" {
	run runtime frobnicate
	assert_failure frobnicate
	run runtime --frobnicate list
	assert_failure frobnicate
	run runtime list --frobnicate
	assert_failure frobnicate
}

@test "a missing or surplus argument fails" {
	for verb in create run start state kill delete pause resume ps exec update; do
		run runtime "$verb"
		assert_failure
	done
	for verb in create run; do
		run detached "$verb" "$ID" surplus
		assert_failure
	done
	assert_nothing_left
}

@test "flags take one dash or two, and a value after = or a space" {
	create_container
	for words in "--root $STATE" "--root=$STATE" "-root $STATE" "-root=$STATE"; do
		# shellcheck disable=SC2086 # one word or two
		run "$AGENTBOX" $words list -q
		assert_prints "$ID"
	done
}

@test "flags may follow the id" {
	start_container
	runtime update "$ID" --pids-limit 17
	assert_cgroup pids.max 17
	runtime delete "$ID" --force
	assert_nothing_left
}

@test "a boolean flag takes =true and =false" {
	start_container
	run runtime delete --force=false "$ID"
	assert_failure running
	runtime --systemd-cgroup=false delete --force=true "$ID"
	assert_nothing_left
}

@test "a relative --root is relative to the caller" {
	cd "$WORK"
	"$AGENTBOX" --root state create --bundle "$BUNDLE" "$ID" </dev/null >"$OUT" 2>&1 3>&-
	assert_status created
}

@test "the default root works with the empty environment that podman gives" {
	set_script 'echo ran'
	run env -i XDG_RUNTIME_DIR= "$AGENTBOX" run --keep "$ID"
	assert_prints ran
	env -i "$AGENTBOX" delete "$ID"
	assert_nothing_left
}

@test "--rootless takes true, false or auto" {
	set_script 'echo ran'
	for value in true false auto; do
		run runtime --rootless "$value" run "$ID"
		assert_prints ran
	done
	run runtime --rootless perhaps run "$ID"
	assert_failure perhaps
}

@test "errors go to stderr, with status 1" {
	run --separate-stderr runtime state missing
	assert_exit 1
	assert_equal "$output" ""
	assert_contains "${stderr:-}" "does not exist"
}

@test "--log gets the error as text, and stderr gets it too" {
	run runtime --log "$WORK/log" state missing
	assert_failure "does not exist"
	assert_matches "$(<"$WORK/log")" '^time="[0-9T:+Z.-]+" level=error msg=".*does not exist.*"$'
}

@test "--log-format json appends one object for each error" {
	for _ in 1 2; do
		run runtime --log "$WORK/log" --log-format json state missing
		assert_failure
	done
	assert_equal "$(wc -l <"$WORK/log")" 2
	assert_json "$(<"$WORK/log")" 'all(.level == "error" and (.msg | contains("does not exist"))
		and (.time | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d")))' --slurp
}

@test "an error from inside the container reaches the JSON log intact" {
	configure '.process.args = ["nopé"]'
	run detached --log-format=json --log "$WORK/log" create "$ID"
	assert_failure
	assert_json "$(<"$WORK/log")" 'last | .level == "error" and
		(.msg | contains("exec: \"nopé\": executable file not found in $PATH"))' --slurp
}

@test "a successful run logs nothing unless --debug is given" {
	set_script 'echo ran'
	run runtime --log "$WORK/log" run "$ID"
	assert_prints ran
	test ! -s "$WORK/log"

	run runtime --debug --log "$WORK/log" --log-format json run "$ID"
	assert_prints ran
	assert_json "$(<"$WORK/log")" 'any(.level == "debug")' --slurp
}

@test "an unknown log format or an unwritable log is named" {
	run runtime --log-format yaml list
	assert_failure yaml
	run runtime --log "$WORK/nowhere/log" list
	assert_failure "$WORK/nowhere/log"
}

# bats test_tags=unlike-runc
@test "checkpoint and restore say that they are not supported" {
	start_container
	for verb in checkpoint restore; do
		run runtime "$verb" --image-path "$WORK/image" "$ID"
		assert_failure "not supported"
	done
	assert_status running
}

# bats test_tags=unlike-runc
@test "--config names another file than config.json" {
	set_script 'echo other'
	mv config.json other.json
	run runtime run --config other.json "$ID"
	assert_prints other
	create_container --config "$BUNDLE/other.json"
	assert_status created
}

# bats test_tags=unlike-runc
@test "--cgroup-manager cgroupfs makes the cgroup, and disabled makes none" {
	configure 'del(.linux.resources)'
	detached --cgroup-manager cgroupfs create "$ID"
	test -d "$(cgroup_directory pids)"
	runtime delete "$ID"

	detached --cgroup-manager=disabled run --detach "$ID"
	assert_status running
	assert_equal "$(cgroup_directories)" ""
	assert_equal "$(inside 'cat /proc/self/cgroup')" "$(</proc/self/cgroup)"
	runtime delete --force "$ID"
	assert_nothing_left
}

# bats test_tags=unlike-runc
@test "an unknown --cgroup-manager is named" {
	run detached --cgroup-manager upstart create "$ID"
	assert_failure upstart
}
