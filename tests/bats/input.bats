#!/usr/bin/env bats
# Configs as people save them load, or get one line that names the file, the field and the cause.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2034 # the helpers read the variables
# bats file_tags=unlike-runc

load helpers

setup() {
	setup_bundle
	set_script 'echo ran'
	cp config.json original.json
}

assert_runs() {
	run runtime run "$ID" </dev/null
	assert_prints ran
}

# assert_bad_config PART...: create is refused with one line, which has the file and each PART.
assert_bad_config() {
	assert_refused "$BUNDLE/config.json" "$@" && assert_equal "${#lines[@]}" 1
}

# As Windows saves standard input: with a byte-order mark and CRLF.
as_windows() {
	printf '\xef\xbb\xbf'
	sed 's/$/\r/'
}

@test "a config with CRLF and a byte-order mark works for every verb that reads it" {
	configure '.process.args = ["sleep", "1000"] | .annotations.a = "b" | seccomp([])'
	cp config.json original.json
	as_windows <original.json >config.json
	start_container
	assert_json "$(runtime state "$ID")" '.annotations.a == "b"'
	jq '.process | .args = ["echo", "ran"]' original.json | as_windows >process.json
	run runtime exec --process process.json "$ID"
	assert_prints ran
	as_windows <<<'{"pids": {"limit": 17}}' | runtime update --resources - "$ID"
	assert_cgroup pids.max 17
}

@test "layout, key order and escapes make no difference" {
	jq -cjS . original.json >config.json
	assert_runs
	jq --tab . original.json | sed 's|/|\\/|g; s/"args"/"\\u0061rgs"/' >config.json
	assert_runs
}

@test "null stands for an absent field" {
	configure '.["hooks", "annotations", "domainname", "vm"] = null | .root.readonly = null
		| .process["terminal", "consoleSize", "rlimits", "capabilities", "oomScoreAdj", "scheduler"] = null
		| .process.user["umask", "additionalGids"] = null | .mounts[0].options = null
		| .linux["seccomp", "sysctl", "devices", "maskedPaths", "uidMappings", "intelRdt"] = null
		| .linux.resources += {memory: {limit: null}, cpu: null, pids: {limit: null}}
		| .linux.namespaces[0].path = null'
	assert_runs
}

@test "the bundle, the root, the state, the cwd and the program may have any letters" {
	mkdir "$WORK/бандл 箱" "$ROOTFS/é 🙂"
	printf '#!/bin/sh\npwd; echo "$1 $NAME"\n' >"$ROOTFS/bin/größe"
	chmod +x "$ROOTFS/bin/größe"
	configure '.root.path = "räume" | .process.cwd = "/é 🙂" | .process.args = ["größe", "🙂"]
		| .process.env += ["NAME=Ωmega"]' --ascii-output
	mv config.json "$WORK/бандл 箱/"
	mv "$ROOTFS" "$WORK/бандл 箱/räume"
	STATE=$WORK/état RUNTIME=("$AGENTBOX" --root "$WORK/état")
	run runtime run --keep --bundle "$WORK/бандл 箱" "$ID"
	assert_prints '/é 🙂' '🙂 Ωmega'
	assert_json "$(runtime state "$ID")" '.bundle | endswith("/бандл 箱")'
}

@test "UTF-16 and UTF-32 are refused with the advice to save as UTF-8" {
	for encoding in UTF-16 UTF-16LE UTF-16BE UTF-32; do
		iconv -t "$encoding" original.json >config.json
		assert_bad_config 'save it as UTF-8'
	done
}

@test "a Latin-1 letter is refused with its line and field" {
	sed 's/"box"/"b\xf6x"/' original.json >config.json
	assert_bad_config "line $(grep -n hostname original.json | cut -d : -f 1)" hostname UTF8
}

@test "a syntax error is refused with its line" {
	local text
	for text in '{\n"a": 1,\n}' '{\n\n// note\n}' "{\n\n'a': 1}" '{\n"a": 1\n"b": 2}' '{}\n\n{}' '{\n\n"a":'; do
		printf %b "$text" >config.json
		assert_bad_config 'invalid JSON on line 3'
	done
}

@test "an empty file, another JSON value or a directory is refused" {
	: >config.json
	assert_bad_config 'invalid JSON'
	echo '[]' >config.json
	assert_bad_config 'expected an object, found an array'
	rm config.json
	mkdir config.json
	assert_bad_config 'is a directory'
}

@test "a field that appears twice is refused, in either case of letters" {
	for name in noNewPrivileges nonewprivileges; do
		sed "s/\"noNewPrivileges\": true/&, \"$name\": false/" original.json >config.json
		assert_bad_config 'process.noNewPrivileges: appears twice'
	done
}

@test "a bad field is named by its path, with the cause" {
	while IFS='#' read -r filter field cause; do
		cp original.json config.json
		configure "$filter"
		assert_bad_config "$field" "$cause"
	done <<-'EOT'
		del(.ociVersion)#ociVersion#is required
		.ociVersion = "2.0.0"#ociVersion#not supported
		.root = null#root#is required
		.root.readonly = "true"#root.readonly#expected a boolean, found a string
		.process.args = "sh -c true"#process.args#expected an array, found a string
		.process.args[1] = null#process.args[1]#expected a string, found null
		.process.env += ["NAME"]#env[1]#NAME=VALUE
		.process.cwd = "C:\\work"#cwd#not an absolute path
		.mounts[2].options[1] = 5#mounts[2].options[1]#expected a string, found a number
		del(.mounts[3].destination)#mounts[3].destination#is required
		.linux.namespaces[1].type = "net"#linux.namespaces[1].type#unknown value "net"
		.linux.resources.memory.limit = "512m"#linux.resources.memory.limit#expected a number
		.linux.resources.cpu.shares = 1.5#linux.resources.cpu.shares#not an integer
		.annotations.count = 3#annotations.count#expected a string
		.hooks.poststop = [{path: "true"}]#hooks.poststop[0]#not absolute
	EOT
}

@test "a bad process or resources file is named with its field" {
	configure '.process.args = ["sleep", "1000"]'
	start_container
	write_process '.user.gid = "staff"'
	run runtime exec --process process.json "$ID"
	assert_failure 'process.json: user.gid: expected a number'
	echo '{"memory": {"limit": "1g"}}' >resources.json
	run runtime update --resources resources.json "$ID"
	assert_failure 'resources.json: memory.limit: expected a number'
}

@test "a config may have 16 MiB, and no more, even if it never ends" {
	local limit=$((16 << 20))
	head -c $((limit - $(stat -c %s original.json))) /dev/zero | tr '\0' ' ' >>config.json
	assert_runs
	echo >>config.json
	assert_bad_config "limit of $limit bytes"
	ln -sf /dev/zero config.json
	assert_bad_config "limit of $limit bytes"
}

@test "a config may be nested 64 deep, and no deeper" {
	configure '.future = reduce range(63) as $_ (0; [.])'
	assert_runs
	configure '.future |= [.]'
	assert_bad_config 'limit of 64 levels'
	head -c 1000000 /dev/zero | tr '\0' '[' >config.json
	assert_bad_config 'limit of 64 levels'
}

@test "10,000 variables arrive" {
	run_script 'env | grep -c ^V; echo "$V0 $V9999"' '.process.env += [range(10000) | "V\(.)=\(.)"]'
	assert_prints 10000 '0 9999'
}

@test "10,000 mounts are made, within the usual limit on open files" {
	ulimit -Sn 1024
	run_script 'grep -c " /mnt/[0-9]* ro" /proc/self/mountinfo' 'tmpfs("/mnt"; [])
		| .mounts += [range(10000) | {destination: "/mnt/\(.)"} + if . % 2 == 0
			then {source: "rootfs/etc", options: ["bind", "ro"]} else {type: "tmpfs", options: ["ro"]} end]'
	assert_prints 10000
}
