#!/usr/bin/env bats
# A create that fails says why and leaves nothing, however far it got.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

@test "a missing bundle is named" {
	run create_container --bundle "$WORK/nowhere"
	assert_failure "$WORK/nowhere"
	assert_nothing_left
}

@test "a missing config.json is named" {
	rm config.json
	assert_refused config.json
}

@test "a missing root is named" {
	configure '.root.path = "no-such-root"'
	assert_refused no-such-root
}

@test "a process needs args" {
	configure '.process.args = []'
	assert_refused args
}

# bats test_tags=vm
@test "a program that is not on PATH fails in the words that engines turn into 127" {
	configure '.process.args = ["nope"]'
	assert_refused 'nope' 'executable file not found in $PATH'
}

@test "a missing absolute program fails in the words that engines turn into 127" {
	configure '.process.args = ["/nope"]'
	assert_refused 'stat /nope: no such file or directory'
}

@test "a file that is not executable fails in the words that engines turn into 126" {
	configure '.process.args = ["/etc/passwd"]'
	assert_refused /etc/passwd 'permission denied'
}

@test "a directory is not a program" {
	configure '.process.args = ["/etc"]'
	assert_refused /etc
}

@test "a program that the kernel cannot execute fails run" {
	echo garbage >"$ROOTFS/bin/garbage"
	chmod +x "$ROOTFS/bin/garbage"
	configure '.process.args = ["garbage"]'
	run runtime run "$ID"
	assert_failure garbage "exec format error"
	assert_nothing_left
}

@test "a missing bind source is named" {
	configure 'bind("/no/such/source"; "/mnt")'
	assert_refused /no/such/source
}

@test "an unknown file system is named by its destination" {
	configure 'mount("nosuchfs"; "none"; "/mnt/odd"; [])'
	assert_refused /mnt/odd
}

@test "a working directory that is a file is named" {
	configure '.process.cwd = "/etc/passwd"'
	assert_refused /etc/passwd
}

@test "a pid file that cannot be written is named" {
	run detached create --pid-file "$WORK/nowhere/pid" "$ID"
	assert_failure "$WORK/nowhere"
	assert_nothing_left
}

@test "the id is free again after a failure" {
	configure '.process.args = ["nope"]'
	assert_refused nope
	run_script 'echo fixed'
	assert_prints fixed
}

@test "unknown fields are ignored" {
	run_script 'echo ran' '.future = {a: [1]} | .process.future = 1 | .linux.future = null | .mounts[0].future = "x"'
	assert_prints ran
}

# bats test_tags=unlike-runc
@test "a field of the wrong type gets one line with the file and the field" {
	configure '.process.user.uid = "root"'
	run detached --log "$WORK/log" create "$ID"
	assert_failure
	assert_matches "$(<"$WORK/log")" $'^[^\n]*config.json[^\n]*uid[^\n]*$'
	assert_nothing_left
}

@test "an Intel RDT class is refused on a host without resctrl" {
	[[ ! -e /sys/fs/resctrl/schemata ]] || skip "the host has resctrl mounted"
	configure '.linux.intelRdt = {l3CacheSchema: "L3:0=f"}'
	assert_refused intelRdt
}

@test "an SELinux label is refused on a host without SELinux" {
	[[ ! -e /sys/fs/selinux/enforce ]] || skip "the host has SELinux"
	configure '.process.selinuxLabel = "system_u:system_r:container_t:s0"'
	assert_refused selinux
}
