#!/usr/bin/env bats
# Device nodes, and the cgroup's rules for them.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Major 60 is kept for local use, so no driver has it: opening gives ENXIO if the rules allow
# the access, and EPERM if they do not.
NODES='.linux.devices = [
	{path: "/dev/c1", type: "c", major: 60, minor: 1}, {path: "/dev/c2", type: "c", major: 60, minor: 2},
	{path: "/dev/b1", type: "b", major: 60, minor: 1}, {path: "/dev/other", type: "c", major: 61, minor: 1}]'
SHOW_ACCESS='for node in c1 c2 b1 other; do echo $node $(probe open r /dev/$node) $(probe open w /dev/$node); done'

# run_with_rules RULES: what SHOW_ACCESS prints with these rules after "deny all".
run_with_rules() {
	install_support probe
	run_script "$SHOW_ACCESS" "$NODES | .linux.resources.devices += $1"
}

@test "the default devices and links are there" {
	run_script 'cd /dev; stat -c "%n %t:%T %a" null zero full random urandom tty
		for link in fd stdin stdout stderr ptmx; do readlink $link; done'
	assert_prints "null 1:3 666" "zero 1:5 666" "full 1:7 666" "random 1:8 666" "urandom 1:9 666" "tty 5:0 666" \
		/proc/self/fd /proc/self/fd/{0,1,2} pts/ptmx
}

# bats test_tags=vm
@test "the default devices work although the rules deny all" {
	install_support probe
	run_script 'for node in null zero full random urandom ptmx tty; do probe open w /dev/$node; done'
	assert_prints ok ok ok ok ok ok ENXIO
}

@test "the default devices are made in the root when /dev is not a mount" {
	run_script 'stat -c %t:%T /dev/null' 'del(.mounts[1, 2])'
	assert_prints 1:3
	run runtime run "$ID"
	assert_prints 1:3
}

@test "a /dev that is bound from elsewhere is left as it is" {
	mkdir mine
	touch mine/only
	mknod -m 666 mine/null c 1 3
	run_script 'ls /dev' 'del(.mounts[1, 2]) | bind("mine"; "/dev")'
	assert_prints null only
}

@test "a read-only /dev still gets its devices" {
	run_script 'echo >/dev/null; echo wrote; touch /dev/new' '.mounts[1].options += ["ro"]'
	assert_failure wrote "Read-only file system"
}

@test "listed devices have their type, numbers, mode and owner, anywhere in the root" {
	run_script 'stat -c "%F %t:%T %a %u:%g" /dev/deep/char /block /dev/unbuffered' '.linux.devices = [
		{path: "/dev/deep/char", type: "c", major: 60, minor: 300, fileMode: 416, uid: 3, gid: 4},
		{path: "/block", type: "b", major: 60, minor: 2, fileMode: 384},
		{path: "/dev/unbuffered", type: "u", major: 60, minor: 3}]'
	assert_prints "character special file 3c:12c 640 3:4" "block special file 3c:2 600 0:0" \
		"character special file 3c:3 666 0:0"
}

@test "a listed fifo is made" {
	run_script 'stat -c "%F %a" /dev/pipe' '.linux.devices = [{path: "/dev/pipe", type: "p", fileMode: 432}]'
	assert_prints "fifo 660"
}

@test "a listed device replaces a default one" {
	run_script 'stat -c %t:%T /dev/random' '.linux.devices = [{path: "/dev/random", type: "c", major: 1, minor: 9}]'
	assert_prints 1:9
}

@test "an unknown device type is refused" {
	configure '.linux.devices = [{path: "/dev/odd", type: "x", major: 60, minor: 1}]'
	assert_refused type
}

# bats test_tags=vm
@test "a rule allows one device for one kind of access" {
	run_with_rules '[{allow: true, type: "c", major: 60, minor: 1, access: "r"}, {allow: true, type: "b", major: 60, minor: 1, access: "w"}]'
	assert_prints "c1 ENXIO EPERM" "c2 EPERM EPERM" "b1 EPERM ENXIO" "other EPERM EPERM"
}

# bats test_tags=vm
@test "a rule without a minor covers the whole major" {
	run_with_rules '[{allow: true, type: "c", major: 60, access: "rw"}]'
	assert_prints "c1 ENXIO ENXIO" "c2 ENXIO ENXIO" "b1 EPERM EPERM" "other EPERM EPERM"
}

# bats test_tags=vm
@test "later rules override earlier ones" {
	run_with_rules '[{allow: true, access: "rwm"}, {allow: false, type: "c", major: 60, minor: 2, access: "w"},
		{allow: false, type: "b", major: 60, minor: 1, access: "rw"}]'
	assert_prints "c1 ENXIO ENXIO" "c2 ENXIO EPERM" "b1 EPERM EPERM" "other ENXIO ENXIO"
}

# bats test_tags=vm
@test "two rules for one device add up" {
	run_script '(: <>/dev/c1) 2>&1 || :' "$NODES"' | .linux.resources.devices += [{allow: true, type: "c", major: 60, minor: 1, access: ("r", "w")}]'
	assert_contains "$output" "No such device or address"
}

# bats test_tags=vm
@test "with no rules at all, a node that the container makes cannot be opened" {
	install_support probe
	run_script 'mknod /dev/made c 60 1; probe open r /dev/made' 'del(.linux.resources) | grant(["MKNOD"])'
	assert_prints EPERM
}

# bats test_tags=vm
@test "the rules hold for exec, and outlast an update that repeats deny all" {
	install_support probe
	configure "$NODES"' | .linux.resources.devices += [{allow: true, type: "c", major: 60, minor: 1, access: "rw"}]'
	start_container
	runtime update --resources - "$ID" <<<'{"devices": [{"allow": false, "access": "rwm"}], "pids": {"limit": 50}}'
	run inside "echo >/dev/null; $SHOW_ACCESS"
	assert_prints "c1 ENXIO ENXIO" "c2 EPERM EPERM" "b1 EPERM EPERM" "other EPERM EPERM"
}
