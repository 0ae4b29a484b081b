#!/usr/bin/env bats
# Faults that other runtimes have shipped, in which an image or a volume misleads the set-up:
#
#   1  a path in the root is checked, then used by name
#   2  /proc or /sys in the image is a link
#   3  a write meant for procfs lands elsewhere
#   4  a bind source is taken from inside
#  13  a long or deep path overruns memory
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2034 # the helpers read the variables
# bats file_tags=unlike-runc

load helpers
load canary

WITHOUT_DEV='.mounts |= map(select(.destination | startswith("/dev") | not))'

# bats test_tags=vm
@test "1: links and .. in a destination, a device's path or the cwd stay within the root" {
	plant_link /absolute "$CANARY"
	plant_link /relative ../../canary
	run_script 'pwd -P' 'tmpfs("/absolute/a"; []) | tmpfs("/relative/b"; []) | tmpfs("/../../canary/c"; [])
		| bind("config.json"; "/relative/file") | .process.cwd = "/relative/d"
		| .linux.devices = [{path: "/absolute/e", type: "p", uid: 1}]'
	assert_prints /canary/d
	assert_equal "$(ls "$ROOTFS$CANARY")" $'a\ne'
	assert_equal "$(ls "$ROOTFS/canary")" $'b\nc\nd\nfile'
	assert_canary_untouched
}

@test "1: a /dev that is a link gets its devices and links within the root" {
	plant_link /dev "$CANARY"
	set_script 'test -c /dev/zero' "$WITHOUT_DEV"
	run runtime run "$ID" </dev/null
	assert_success
	test -L "$ROOTFS$CANARY/ptmx"
	assert_canary_untouched
}

@test "1: a destination behind a magic link is refused" {
	plant_link /data "/proc/self/root$CANARY"
	configure 'tmpfs("/data/new"; [])'
	assert_refused /data/new
	assert_canary_untouched
}

@test "1: a volume whose directory keeps turning into a link never leads out of the root" {
	local exchange started=0
	exchange=$(support exchange)
	mkdir -p "$WORK/volume/place"
	ln -s "$CANARY" "$WORK/volume/link"
	background "$exchange" "$WORK/volume/place" "$WORK/volume/link"
	set_script true 'bind($volume; "/volume") | bind("config.json"; "/volume/place/new/file")' \
		--arg volume "$WORK/volume"
	for _ in {1..40}; do
		if detached run "$ID"; then started=$((started + 1)); fi
	done
	((started > 0))
	assert_canary_untouched
}

@test "1: tmpcopyup copies a link as a link" {
	mkdir "$ROOTFS/data"
	plant_link /data/directory "$CANARY"
	plant_link /data/file "$CANARY/file"
	chown -h 7:7 "$ROOTFS"/data/*
	run_script 'stat -c %F /data/*' 'tmpfs("/data"; ["tmpcopyup"])'
	assert_prints 'symbolic link' 'symbolic link'
	assert_canary_untouched
}

@test "1: a destination that is a link to the root is refused" {
	plant_link /data /
	configure 'tmpfs("/data"; [])'
	assert_refused /data 'on top of the root'
}

@test "2: a /proc or /sys that is a link is refused" {
	for name in proc sys; do
		new_bundle "$name"
		plant_link "/$name" /tmp
		assert_refused "/$name" 'symbolic link'
	done
}

@test "2: nothing else can be mounted at or in /proc, by name or through a link" {
	local destination
	plant_link /to-proc /proc
	plant_link /to-sysctls /proc/sys
	cp config.json original.json
	for destination in /proc /proc/sys /proc/self/attr /tmp/../proc/sys /to-proc /to-sysctls/kernel; do
		cp original.json config.json
		configure 'bind($canary; $destination)' --arg canary "$CANARY" --arg destination "$destination"
		assert_refused proc
	done
}

@test "2: tmpcopyup is refused before it reads a /proc that a link leads to" {
	plant_link /data /proc/self
	configure 'tmpfs("/data"; ["tmpcopyup", "size=4k"])'
	assert_refused 'inside /proc'
}

@test "2: the files that lxcfs replaces can be mounted in /proc" {
	run_script 'cat /proc/meminfo' 'bind($file; "/proc/meminfo")' --arg file "$CANARY/file"
	assert_prints untouched
}

@test "3: sysctls and the OOM score reach the kernel, and not the image's own /proc" {
	mkdir -p "$ROOTFS"/proc/{self,sys/kernel}
	ln "$CANARY/file" "$ROOTFS/proc/self/oom_score_adj"
	ln "$CANARY/file" "$ROOTFS/proc/sys/kernel/shmmni"
	CANARY_BEFORE=$(describe_canary)
	set_script 'exec sleep 1000' '.mounts[0].destination = "/real" | .process.oomScoreAdj = 321
		| .linux.sysctl["kernel.shmmni"] = "1234"'
	start_container
	run inside 'cat /real/sys/kernel/shmmni /real/1/oom_score_adj /real/self/oom_score_adj'
	assert_prints 1234 321 321
	assert_canary_untouched
}

@test "3: a file that is mounted over a sysctl in the runtime's /proc is not written" {
	set_script 'cat /proc/sys/kernel/shmmni' '.linux.sysctl["kernel.shmmni"] = "1234"'
	run unshare --mount sh -ec 'mount --bind "$0" /proc/sys/kernel/shmmni; exec "$@"' \
		"$CANARY/file" "${RUNTIME[@]}" run "$ID"
	assert_prints 1234
	assert_canary_untouched
}

@test "3: the runtime does not read its own /proc entry as the image's /etc/passwd" {
	plant_link /etc/passwd /proc/self/environ
	set_script 'echo "$HOME"'
	run env -i $'SECRET=\nroot:x:0:0::/secret:' ASAN_OPTIONS="${ASAN_OPTIONS:-}" "${RUNTIME[@]}" run "$ID"
	assert_prints /
}

@test "4: a /dev/null that the image made a link is refused" {
	plant_link /dev/null /etc/passwd
	configure "$WITHOUT_DEV"' | .linux.maskedPaths = ["/etc/group"]'
	assert_refused /dev/null 'symbolic link'
}

@test "4: a mask is the null device, whatever the container has at /dev/null" {
	mkdir "$WORK/dev"
	echo planted >"$WORK/dev/null"
	set_script 'stat -c %t:%T /etc/group; cat /etc/group' \
		"$WITHOUT_DEV"' | bind($dev; "/dev") | .linux.maskedPaths = ["/etc/group"]' --arg dev "$WORK/dev"
	run runtime run "$ID" <config.json
	assert_prints 1:3
}

@test "4: create fails if there is no null device to mask with" {
	configure '.linux.maskedPaths = ["/etc/group"]'
	run unshare --mount sh -ec 'mount --bind "$0" /dev/null; exec "$@"' \
		"$CANARY/file" "${RUNTIME[@]}" run "$ID"
	assert_failure maskedPaths /dev/null
	assert_nothing_left
	assert_canary_untouched
}

@test "4: a terminal comes only from a devpts, and /dev/console is never a link" {
	mkdir "$ROOTFS/dev/pts"
	plant_link /dev/pts/ptmx /etc/passwd
	plant_link /dev/console /etc/passwd
	configure "$WITHOUT_DEV | .process.terminal = true"
	start_peer console
	run create_container --console-socket "$WORK/console.sock"
	assert_failure 'not a devpts'
	finish "$PEER"
	rm -f "$WORK/console.sock"
	configure 'mount("devpts"; "devpts"; "/dev/pts"; ["newinstance"])'
	start_peer console
	run create_container --console-socket "$WORK/console.sock"
	assert_failure /dev/console 'symbolic link'
	assert_nothing_left
}

@test "13: a destination just under PATH_MAX is made, and a longer one is refused" {
	run_script 'echo ran' 'tmpfs("/" + "d" * 200 | . * 20; [])'
	assert_prints ran
	configure '.mounts[-1].destination *= 100'
	assert_refused 'mounts[4]' 'name too long'
}

@test "13: a loop of links is refused" {
	plant_link /one /two/x
	plant_link /two /one/y
	configure 'tmpfs("/one/z"; [])'
	assert_refused /one/z 'symbolic links'
}

@test "13: a chain of dangling links, each far down a missing tree, is refused" {
	local tail
	printf -v tail '/d%.0s' {1..2000}
	for link in {1..39}; do
		plant_link "/$link" "/$((link + 1))$tail"
	done
	configure 'tmpfs("/1"; [])'
	assert_refused 'mounts[4]' 'name too long'
}
