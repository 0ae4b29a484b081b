#!/usr/bin/env bats
# The user, groups, capabilities and keyring of the container's process.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

SHOW_CAPABILITIES='grep ^Cap /proc/self/status'

@test "all of the user's and the group's ids are set" {
	run_script 'grep -E "^[UG]id" /proc/self/status' 'user(1234; 5678)'
	assert_prints $'Uid:\t1234\t1234\t1234\t1234' $'Gid:\t5678\t5678\t5678\t5678'
}

@test "the groups are additionalGids, and none of the caller's" {
	set_script 'id -G' 'user(1; 2)'
	run setpriv --groups 77 "${RUNTIME[@]}" run "$ID"
	assert_prints 2
	configure '.process.user.additionalGids = [10, 20]'
	run setpriv --groups 77 "${RUNTIME[@]}" run "$ID"
	assert_prints "2 10 20"
}

@test "the umask is the config's, or else 022" {
	umask 077
	run_script umask
	assert_prints 0022
	run_script umask '.process.user.umask = 23'
	assert_prints 0027
	run_script umask '.process.user.umask = 0'
	assert_prints 0000
}

@test "HOME comes from the config, else from the container's passwd, else is /" {
	echo "agent:x:1000:1000::/home/agent:/bin/sh" >>"$ROOTFS/etc/passwd"
	run_script 'echo $HOME' 'user(1000; 1000)'
	assert_prints /home/agent
	run_script 'echo $HOME' 'user(100; 100)'
	assert_prints /
	run_script 'echo $HOME' 'user(1000; 1000) | .process.env += ["HOME=/chosen"]'
	assert_prints /chosen
}

@test "a root without passwd runs, with / as HOME" {
	rm -r "${ROOTFS:?}/etc"
	run_script 'echo $HOME'
	assert_prints /
}

@test "exec finds HOME for its own user" {
	echo "agent:x:1000:1000::/home/agent:/bin/sh" >>"$ROOTFS/etc/passwd"
	start_container
	run runtime exec --user 1000 "$ID" sh -c 'echo $HOME'
	assert_prints /home/agent
}

@test "empty capability sets leave root with none" {
	run_script "$SHOW_CAPABILITIES" '.process.capabilities = {}'
	assert_prints "$(capability_sets 0 0 0 0 0)"
}

# bats test_tags=unlike-runc
@test "absent capability sets leave root with none" {
	run_script "$SHOW_CAPABILITIES" 'del(.process.capabilities)'
	assert_prints "$(capability_sets 0 0 0 0 0)"
}

@test "root holds exactly what it is granted, in both halves of the mask" {
	run_script "$SHOW_CAPABILITIES" 'grant(["CHOWN", "SYSLOG"]) | .process.capabilities.bounding += ["CAP_KILL"]'
	assert_prints "$(capability_sets 0 0x400000001 0x400000001 0x400000021 0)"
}

@test "a capability decides what root may do" {
	run_script 'chown 5 /tmp'
	assert_failure "not permitted"
	run_script 'chown 5 /tmp' 'grant(["CHOWN"])'
	assert_success
}

@test "another user keeps only its ambient capabilities" {
	run_script "$SHOW_CAPABILITIES" 'user(1000; 1000) | grant(["CHOWN", "KILL"])'
	assert_prints "$(capability_sets 0 0 0 0x21 0)"
	run_script "$SHOW_CAPABILITIES" '.process.capabilities["inheritable", "ambient"] = ["CAP_KILL"]'
	assert_prints "$(capability_sets 0x20 0x20 0x20 0x21 0x20)"
}

@test "an unknown capability is only a warning" {
	set_script "$SHOW_CAPABILITIES" 'grant(["KILL", "TIME_TRAVEL"])'
	run runtime --log "$WORK/log" run "$ID"
	assert_prints "$(capability_sets 0 0x20 0x20 0x20 0)"
	assert_matches "$(<"$WORK/log")" 'level=warning.*CAP_TIME_TRAVEL'
}

@test "an ambient capability that is not inheritable is only a warning" {
	set_script "$SHOW_CAPABILITIES" 'user(1; 1) | grant(["KILL"]) | .process.capabilities.ambient = ["CAP_KILL"]'
	run runtime --log "$WORK/log" run "$ID"
	assert_prints "$(capability_sets 0 0 0 0x20 0)"
	assert_matches "$(<"$WORK/log")" 'level=warning.*KILL'
}

# bats test_tags=unlike-runc
@test "a capability that the runtime itself lacks is only a warning" {
	set_script "$SHOW_CAPABILITIES" 'grant(["KILL", "SYS_TIME"])'
	run setpriv --bounding-set -sys_time "${RUNTIME[@]}" --log "$WORK/log" run "$ID"
	assert_prints "$(capability_sets 0 0x20 0x20 0x20 0)"
	assert_matches "$(<"$WORK/log")" 'level=warning.*CAP_SYS_TIME'
}

@test "noNewPrivileges keeps a setuid program from gaining root" {
	# busybox would drop the privilege itself, so the host looks at a program that waits.
	install_support peer
	chmod u+s "$ROOTFS/bin/peer"
	for pair in true:1000 false:0; do
		configure "user(1000; 1000) | .process.noNewPrivileges = ${pair%:*}
			| .process.args = [\"peer\", \"notify\", \"/tmp/$pair\"]"
		start_container
		wait_for test -S "$ROOTFS/tmp/$pair"
		assert_equal "$(stat -c %u "$ROOTFS/tmp/$pair")" "${pair#*:}"
		runtime delete --force "$ID"
	done
}

@test "the container gets a session keyring of its own" {
	install_support probe
	set_script 'probe keyring'
	run "$ROOTFS/bin/probe" in-keyring "${RUNTIME[@]}" run "$ID"
	assert_success
	test "${lines[0]}" -ne "${lines[1]}"
}

@test "--no-new-keyring keeps the caller's session keyring" {
	install_support probe
	set_script 'probe keyring'
	run "$ROOTFS/bin/probe" in-keyring "${RUNTIME[@]}" run --no-new-keyring "$ID"
	assert_success
	test "${lines[0]}" -eq "${lines[1]}"
}
