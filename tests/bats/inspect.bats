#!/usr/bin/env bats
# What state, list, ps, spec and features print.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

SCHEMAS=/usr/share/gocode/src/github.com/opencontainers/runtime-spec/schema

# assert_valid SCHEMA JSON, by the schemas in golang-github-opencontainers-specs-dev.
assert_valid() {
	/usr/bin/python3 "$SUITE/support/validate-schema.py" "$SCHEMAS/$1-schema.json" <<<"$2"
}

@test "state describes the container" {
	configure '.annotations = {"org.example.note": "a \"quoted\" café\n", empty: ""}'
	create_container
	run runtime state "$ID"
	assert_valid state "$output"
	assert_json "$output" '.id == $id and .status == "created" and .pid == $pid and .bundle == $bundle
		and .rootfs == $bundle + "/rootfs" and (.ociVersion | startswith("1.")) and has("owner")
		and (.created | test("^\\d{4}-\\d\\d-\\d\\dT[\\d:]{8}\\.\\d+Z$"))
		and .annotations == {"org.example.note": "a \"quoted\" café\n", empty: ""}' \
		--arg id "$ID" --arg bundle "$BUNDLE" --argjson pid "$(container_pid)"
}

@test "state gives a stopped container no pid" {
	set_script true
	runtime run --keep "$ID"
	run runtime state "$ID"
	assert_valid state "$output"
	assert_json "$output" '.status == "stopped" and .pid == 0'
}

@test "list prints only its header when there are no containers" {
	mkdir "$STATE"
	run runtime list
	assert_matches "$output" '^ID +PID +STATUS +BUNDLE +CREATED +OWNER$'
	run runtime list --quiet
	assert_prints
	assert_json "$(runtime list --format json)" 'length == 0'
}

@test "list shows each container in order of id, as a table, as JSON or by id" {
	new_bundle second
	configure 'seccomp([{names: ["acct"], action: "SCMP_ACT_ERRNO"}])'
	create_container
	second=$ID
	use_bundle box
	start_container

	run runtime list
	assert_equal "${#lines[@]}" 3
	assert_matches "${lines[1]}" "^$ID +$(container_pid) +running +$BUNDLE +[0-9T:.-]+Z +root$"
	assert_matches "${lines[2]}" "^$second +[0-9]+ +created "
	assert_equal "$(runtime list --format table)" "$output"

	run runtime list -q
	assert_prints "$ID" "$second"
	assert_json "$(runtime list -f json)" 'map(.status) == ["running", "created"] and .[0].owner == "root"
		and (.[0] | del(.owner)) == ($state | del(.owner))' --argjson state "$(runtime state "$ID")"
}

# bats test_tags=unlike-runc
@test "a list that is long enough to be shared out is whole and in order, but for a damaged record" {
	local ids=(copy-{100..199})
	start_container
	mkdir "${ids[@]/#/$STATE/}"
	tee "$STATE"/copy-{100..199}/state.json <"$STATE/$ID/state.json" >/dev/null
	mkdir "$STATE/a-damaged"
	echo '{' >"$STATE/a-damaged/state.json"
	runtime list >table 2>warnings
	runtime list --format json >list.json 2>>warnings
	rm -r "$STATE"/copy-* "$STATE/a-damaged"

	assert_equal "$(awk '$3 == "running" { print $1 }' table | xargs)" "$ID ${ids[*]}"
	assert_equal "$(jq -r '.[] | select(.status == "running").id' list.json | xargs)" "$ID ${ids[*]}"
	assert_equal "$(grep -c a-damaged/state.json warnings)" 2
}

@test "list and ps refuse an unknown format" {
	start_container
	run runtime list --format yaml
	assert_failure format
	run runtime ps --format yaml "$ID"
	assert_failure format
}

# bats test_tags=vm
@test "ps --format json lists the host's pids of init and of exec'd processes" {
	start_container
	detached exec --detach --pid-file exec.pid "$ID" sleep 1000
	assert_json "$(runtime ps --format json "$ID")" "sort == ([$(container_pid), $(<exec.pid)] | sort)"
}

@test "ps prints the container's rows of the host's ps, and passes options on" {
	start_container
	wait_for grep -qx sleep "/proc/$(container_pid)/comm"
	run runtime ps "$ID"
	assert_equal "${#lines[@]}" 2
	assert_matches "${lines[0]}" '^UID +PID +PPID'
	assert_matches "${lines[1]}" "^root +$(container_pid) .* sleep 1000$"

	run runtime ps -f table "$ID" -eo comm,pid
	assert_equal "${#lines[@]}" 2
	assert_matches "${lines[1]}" "^sleep +$(container_pid)$"
}

@test "ps finds nothing in a stopped container" {
	set_script true
	runtime run --keep "$ID"
	assert_json "$(runtime ps --format json "$ID")" 'length == 0'
}

# bats test_tags=vm
@test "spec writes a config that runs" {
	rm config.json
	runtime spec
	assert_json "$(<config.json)" '.process.args == ["sh"] and .process.terminal
		and .root == {path: "rootfs", readonly: true}'
	run_script 'echo "pid $$"; grep NoNewPrivs /proc/self/status' '.process.terminal = false'
	assert_prints "pid 1" $'NoNewPrivs:\t1'
}

@test "spec --bundle writes a valid config there, and never overwrites one" {
	mkdir "$WORK/new"
	runtime spec --bundle "$WORK/new"
	assert_valid config "$(<"$WORK/new/config.json")"

	echo mine >"$WORK/new/config.json"
	run runtime spec -b "$WORK/new"
	assert_failure config.json exists
	assert_equal "$(<"$WORK/new/config.json")" mine
}

@test "spec --rootless maps the caller to root in a user namespace" {
	rm config.json
	runtime spec --rootless
	assert_valid config "$(<config.json)"
	assert_json "$(<config.json)" '.linux | any(.namespaces[]; .type == "user")
		and .uidMappings == [{containerID: 0, hostID: 0, size: 1}] and .gidMappings == .uidMappings'
	run_script 'id -u' '.process.terminal = false'
	assert_prints 0
}

@test "features lists the spec's versions, hooks, namespaces and mount options" {
	run runtime features
	assert_json "$output" '.ociVersionMin == "1.0.0" and (.ociVersionMax | startswith("1.3."))'
	assert_json "$output" '(.hooks | sort) ==
		["createContainer", "createRuntime", "poststart", "poststop", "prestart", "startContainer"]'
	assert_json "$output" '(.linux.namespaces | sort) == ["cgroup", "ipc", "mount", "network", "pid", "time", "user", "uts"]'
	assert_json "$output" '["bind", "rbind", "ro", "rro", "rnosuid", "nosymfollow", "tmpcopyup", "rslave"] - .mountOptions == []'
	assert_json "$output" '.linux | .cgroup.v1 and .cgroup.v2 and .cgroup.systemd and .apparmor.enabled
		and .seccomp.enabled and .mountExtensions.idmap.enabled and .netDevices.enabled
		and (.memoryPolicy.modes | index("MPOL_BIND")) != null'
}

@test "every capability that features lists is known to create" {
	run_script 'echo ran' '.process.capabilities.bounding = $features.linux.capabilities - $lacking' \
		--argjson features "$(runtime features)" --argjson lacking '["CAP_SYS_RESOURCE"]'
	assert_prints ran
}

@test "every seccomp action and operator that features lists is accepted" {
	run_script 'echo ran' '$features.linux.seccomp as $known | seccomp(
		[$known.actions - ["SCMP_ACT_NOTIFY"] | to_entries[] |
			{names: ["acct"], action: .value, args: [{index: 0, value: .key, op: "SCMP_CMP_EQ"}]}] +
		[$known.operators[] | {names: ["swapon"], action: "SCMP_ACT_ERRNO", args: [{index: 0, value: 1, op: .}]}])' \
		--argjson features "$(runtime features)"
	assert_prints ran
}
