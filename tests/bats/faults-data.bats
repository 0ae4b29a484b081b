#!/usr/bin/env bats
# Faults that other runtimes have shipped, in which data is taken for something else:
#
#   8  loose parsing
#   9  data is read as control
#  12  a cache key omits an input
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# bats file_tags=unlike-runc

load helpers

@test "8: a uid that is not a plain 32-bit id is refused, and never becomes root" {
	local uid
	configure '.process.user.uid = "@"'
	cp config.json template.json
	for uid in -1 4294967295 4294967296 18446744073709551616 0.5 1e3 '"1"' true; do
		sed "s/\"@\"/$uid/" template.json >config.json
		assert_refused config.json uid
	done
}

@test "8: exec --user runs as exactly that user, or not at all" {
	start_container
	run runtime exec -u 1 "$ID" id -u
	assert_prints 1
	for user in 1x ' 1' +1 -1 0x1 1: :1 1:2:3 4294967295 4294967296; do
		run runtime exec --user="$user" "$ID" id -u
		assert_failure --user
	done
}

@test "8: cgroup paths, cgroup files and sysctl keys cannot climb out of their place" {
	cp config.json original.json
	while read -r field filter; do
		cp original.json config.json
		configure "$filter"
		assert_refused config.json "$field"
	done <<-'EOT'
		cgroupsPath .linux.cgroupsPath += "/../other"
		cgroupsPath .linux.cgroupsPath += "\nother"
		unified .linux.resources.unified["../pids.max"] = "1"
		unified .linux.resources.unified["cgroup.procs"] = "0"
		pageSize .linux.resources.hugepageLimits = [{pageSize: "2MB/../x", limit: 1}]
		sysctl .linux.sysctl["net/../kernel/shmmni"] = "1234"
		sysctl .linux.sysctl["net.//.kernel.shmmni"] = "1234"
		closID .linux.intelRdt.closID = "../other"
	EOT
}

@test "9: a NUL in a value or a key is refused, and cuts nothing short" {
	local filter
	cp config.json original.json
	for filter in 'bind("config.json\u0000/other"; "/mnt")' 'tmpfs("/mnt\u0000/other"; [])' \
		'.process.env += ["A=1\u0000B=2"]' '.process["noNewPrivileges\u0000"] = false'; do
		cp original.json config.json
		configure "$filter"
		assert_refused config.json NUL
	done
}

@test "9: values longer than 16 bits can count, full of control characters, arrive as data" {
	set_script 'printf %s "$DATA" | md5sum; hostname' 'user_namespace(100000)
		| ([range(1; 32)] | implode + "\"},\\" | . * 2000) as $data
		| .process.env += ["DATA=" + $data] | .annotations.data = $data'
	run runtime run "$ID"
	assert_prints "$(jq -j .annotations.data config.json | md5sum)" box
}

@test "9: a line break in the config cannot forge a line of the log" {
	configure '.process.args = ["nope\n{\"level\":\"info\",\"msg\":\"forged\"}\n"]'
	for format in text json; do
		run detached --log "$WORK/$format" --log-format "$format" create "$ID"
		assert_failure
		assert_equal "$(wc -l <"$WORK/$format")" 1
	done
	assert_json "$(<"$WORK/json")" '.level == "error"'
}

# verdict_under RULE: what munlockall(1) gives when the profile has that for the rest of its rule.
verdict_under() {
	run_script 'probe call 1' "seccomp([{names: [\"munlockall\"], action: \"SCMP_ACT_ERRNO\"} + $1])"
}

cache_entries() {
	find "$STATE" -path '*seccomp/*' -type f
}

@test "12: profiles that differ in one value never share a cached filter" {
	install_support probe
	for _ in cold warm; do
		verdict_under '{errnoRet: 2}'
		assert_prints ENOENT
		verdict_under '{errnoRet: 3}'
		assert_prints ESRCH
		verdict_under '{errnoRet: 3, args: [{index: 0, op: "SCMP_CMP_EQ", value: 2}]}'
		assert_prints ok
		verdict_under '{errnoRet: 3, args: [{index: 0, op: "SCMP_CMP_EQ", value: 1}]}'
		assert_prints ESRCH
	done
}

@test "12: another profile's entry, or half of one, is not used" {
	local lax strict
	install_support probe
	verdict_under '{errnoRet: 0}'
	mv "$(cache_entries)" "$WORK/lax"
	verdict_under '{errnoRet: 2}'
	lax=$WORK/lax strict=$(cache_entries)
	cp "$lax" "$strict"
	verdict_under '{errnoRet: 2}'
	assert_prints ENOENT
	truncate -s -8 "$strict"
	verdict_under '{errnoRet: 2}'
	assert_prints ENOENT
}

@test "12: the cache is private, and an entry that someone else could write is replaced" {
	local entry
	install_support probe
	umask 0
	verdict_under '{}'
	entry=$(cache_entries)
	assert_equal "$(stat -c %a "${entry%/*}" "$entry")" $'700\n600'
	for change in 'chown 1000' 'chmod 666'; do
		$change "$entry"
		verdict_under '{}'
		assert_prints EPERM
		assert_equal "$(stat -c '%u %a' "$entry")" '0 600'
	done
}
