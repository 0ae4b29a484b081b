#!/usr/bin/env bats
# Mounts and their options.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# flags PATH prints the options of the mount there, and fsflags those of its file system.
FUNCTIONS='flags() { awk -v at=$1 "\$5 == at { found = \$6 } END { print found }" /proc/self/mountinfo; }
	fsflags() { awk -v at=$1 "\$5 == at { found = \$NF } END { print found }" /proc/self/mountinfo; }'

# make_volume [OPTIONS]: a tmpfs in the bundle, with another mounted on its directory `inner`.
make_volume() {
	mount --mkdir -t tmpfs -o "${1:-rw}" tmpfs volume
	mount --mkdir -t tmpfs -o "${1:-rw}" tmpfs volume/inner
	echo outer >volume/file
	echo inner >volume/inner/file
}

# assert_flags OPTIONS:FLAGS...: each recursive bind of the volume, with its comma-separated
# OPTIONS, has these FLAGS at the top, or with /inner as SUBMOUNT, below.
assert_flags() {
	run_script "$FUNCTIONS; for n in \$(seq 0 $(($# - 1))); do flags /m/\$n${SUBMOUNT:-}; done" \
		'reduce ($cases | split(" ") | to_entries[]) as $case
			(.; bind("volume"; "/m/\($case.key)"; ["rbind"] + ($case.value | split(","))))' \
		--arg cases "${*%:*}"
	assert_prints "${@#*:}"
}

@test "the container sees its root and its mounts, in order, and nothing else" {
	run_script 'cut -d" " -f5 /proc/self/mountinfo' 'tmpfs("/a"; []) | tmpfs("/a/b"; [])'
	assert_prints / /proc /dev /dev/pts /sys /a /a/b
}

@test "the kernel's file systems mount with their type and source" {
	run_script 'tail -n3 /proc/mounts | cut -d" " -f1-3' 'mount("mqueue"; "queues"; "/dev/mqueue"; ["nosuid"])
		| mount("tmpfs"; "shm"; "/dev/shm"; []) | mount("ramfs"; "none"; "/ram"; [])'
	assert_prints "queues /dev/mqueue mqueue" "shm /dev/shm tmpfs" "none /ram ramfs"
}

@test "an overlay takes its layers as options" {
	mkdir lower upper
	echo low >lower/a
	echo up >upper/b
	run_script 'cat /merged/a /merged/b' "mount(\"overlay\"; \"overlay\"; \"/merged\"; [\"lowerdir=$BUNDLE/upper:$BUNDLE/lower\"])"
	assert_prints low up
}

@test "a tmpfs has its size, mode and owner" {
	run_script 'stat -c "%a %u %g" /t; dd if=/dev/zero of=/t/big bs=4k count=17' 'tmpfs("/t"; ["size=64k", "mode=1707", "uid=3", "gid=4"])'
	assert_failure "1707 3 4" "No space left"
}

@test "a tmpfs without a mode takes that of the directory that it covers" {
	install -d -m 751 "$ROOTFS/covered"
	run_script 'stat -c %a /covered /fresh' 'tmpfs("/covered"; []) | tmpfs("/fresh"; [])'
	assert_prints 751 1777
}

@test "a new file system gets mount flags and superblock flags" {
	run_script "$FUNCTIONS; flags /a; flags /b; fsflags /b | cut -d, -f1-4" \
		'tmpfs("/a"; ["ro", "nosuid", "nodev", "noexec", "noatime"]) | tmpfs("/b"; ["sync", "dirsync", "lazytime", "strictatime"])'
	assert_prints ro,nosuid,nodev,noexec,noatime rw rw,sync,dirsync,lazytime
}

# bats test_tags=unlike-runc
@test "the spec's options that change nothing on a new tmpfs are accepted" {
	run_script "$FUNCTIONS; flags /t" 'tmpfs("/t"; ["defaults", "async", "atime", "diratime", "iversion", "noiversion",
		"loud", "silent", "nolazytime", "nomand", "nostrictatime", "symfollow"])'
	assert_prints rw,relatime
}

@test "an option that the file system rejects fails with the destination" {
	configure 'tmpfs("/odd"; ["flavour=mint"])'
	assert_refused /odd
}

@test "ro, noexec and nosymfollow hold" {
	mkdir volume
	cp "$ROOTFS/bin/busybox" volume/true
	ln -s true volume/link
	run_script 'exec 2>&1; set +e; touch /v/new; /v/true; cat /v/link' 'bind("volume"; "/v"; ["bind", "ro", "noexec", "nosymfollow"])'
	assert_failure "Read-only file system" "Permission denied" "Too many levels"
}

@test "a bind mount shares a directory or a file, absolute or relative to the bundle" {
	mkdir volume
	echo host >note
	run_script 'cat /deep/down/note; echo container >/v/reply' "bind(\"$BUNDLE/volume\"; \"/v\") | bind(\"note\"; \"/deep/down/note\")"
	assert_prints host
	assert_equal "$(<volume/reply)" container
}

@test "the bind option makes a bind mount whatever the type" {
	echo host >note
	run_script 'cat /a /b' 'mount("none"; "note"; "/a"; ["bind"]) | .mounts += [{source: "note", destination: "/b", options: ["rbind"]}]'
	assert_prints host host
}

@test "a bind source may be a link, a socket or a device" {
	start_peer notify
	ln -s "$WORK/notify.sock" link
	run_script 'stat -c %F /s /n' 'bind("link"; "/s") | bind("/dev/null"; "/n")'
	assert_prints socket "character special file"
}

@test "rbind takes submounts along, and bind does not" {
	make_volume
	run_script 'cat /r/inner/file; ls /b/inner' 'bind("volume"; "/r"; ["rbind"]) | bind("volume"; "/b")'
	assert_prints inner
}

@test "each flag option sets its flag, and the later of two wins" {
	make_volume
	assert_flags ro:ro,relatime nosuid:rw,nosuid,relatime nodev:rw,nodev,relatime noexec:rw,noexec,relatime \
		noatime:rw,noatime nodiratime,relatime:rw,nodiratime,relatime strictatime:rw \
		nosymfollow:rw,relatime,nosymfollow ro,rw:rw,relatime rw,ro:ro,relatime noexec,exec,nodev,dev,nosuid,suid:rw,relatime
}

@test "a flag of the source is cleared by its opposite option" {
	make_volume nosuid,nodev,noexec
	assert_flags suid,dev,exec:rw,relatime rsuid,rdev,rexec:rw,relatime
}

# bats test_tags=unlike-runc
@test "flags of the source that the options do not name are kept" {
	make_volume nosuid,nodev,noexec
	assert_flags ro:ro,nosuid,nodev,noexec,relatime exec:rw,nosuid,nodev,relatime
}

@test "recursive options reach submounts, and plain ones do not" {
	make_volume
	SUBMOUNT=/inner assert_flags ro,noexec:rw,relatime rro:ro,relatime rnosuid:rw,nosuid,relatime \
		rnodev:rw,nodev,relatime rnoexec:rw,noexec,relatime rnoatime:rw,noatime rstrictatime:rw \
		rnodiratime:rw,nodiratime,relatime rnosymfollow:rw,relatime,nosymfollow
}

@test "recursive options clear flags of submounts" {
	make_volume nosuid,nodev,noexec,noatime,nodiratime,nosymfollow
	mount -o remount,bind,ro volume/inner
	SUBMOUNT=/inner assert_flags rrw,rsuid,rdev,rexec,rrelatime,rdiratime,rsymfollow:rw,relatime
}

@test "remount changes an earlier mount" {
	run_script "$FUNCTIONS; flags /t; grep -c ' /t ' /proc/mounts" 'tmpfs("/t"; []) | tmpfs("/t"; ["remount", "ro"])'
	assert_prints ro,relatime 1
}

@test "a later mount covers an earlier one at the same place" {
	run_script 'stat -c %a /t' 'tmpfs("/t"; ["mode=700"]) | tmpfs("/t"; ["mode=750"])'
	assert_prints 750
}

@test "tmpcopyup starts a tmpfs with a copy of what it covers" {
	mkdir -p "$ROOTFS/data/sub"
	echo kept >"$ROOTFS/data/sub/file"
	chmod 644 "$ROOTFS/data/sub/file"
	chown 7:8 "$ROOTFS/data/sub/file"
	ln -s sub/file "$ROOTFS/data/link"
	run_script 'cat /data/link; readlink /data/link; stat -c "%a %u %g" /data/sub/file; stat -fc %T /data; touch /data/new' \
		'tmpfs("/data"; ["tmpcopyup"])'
	assert_prints kept sub/file "644 7 8" tmpfs
	test ! -e "$ROOTFS/data/new"
}

# bats test_tags=unlike-runc
@test "tmpcopyup fills a read-only tmpfs too" {
	run_script 'head -c4 /etc/passwd; echo; touch /etc/new' 'tmpfs("/etc"; ["tmpcopyup", "ro"])'
	assert_failure root "Read-only file system"
}

# bats test_tags=unlike-runc
@test "missing destinations are made with mode 755, whatever the caller's umask" {
	umask 077
	run_script 'stat -c %a /x /x/y' 'tmpfs("/x/y/z"; [])'
	assert_prints 755 755
}

@test "a relative destination is taken from the root" {
	set_script 'stat -fc %T /rel/ative' 'tmpfs("rel/ative"; [])'
	run runtime --log "$WORK/log" run "$ID"
	assert_prints tmpfs
}

@test "a destination that is a link is followed within the root" {
	mkdir "$ROOTFS/run" "$ROOTFS/var"
	ln -s /run "$ROOTFS/var/run"
	run_script 'stat -fc %T /run/lock' 'tmpfs("/var/run/lock"; [])'
	assert_prints tmpfs
}

@test "the target of a dangling link is created within the root" {
	echo nameserver >resolv.conf
	ln -s ../run/resolve/stub.conf "$ROOTFS/etc/resolv.conf"
	ln -s "$WORK/absent" "$ROOTFS/cache"
	run_script "cat /run/resolve/stub.conf; stat -fc %T $WORK/absent/sub" 'bind("resolv.conf"; "/etc/resolv.conf") | tmpfs("/cache/sub"; [])'
	assert_prints nameserver tmpfs
	test ! -e "$WORK/absent"
}

@test "a directory cannot cover a file, nor a file a directory" {
	configure 'bind("rootfs/bin"; "/etc/passwd")'
	assert_refused /etc/passwd
	configure 'del(.mounts[-1]) | bind("config.json"; "/root")'
	assert_refused /root
}

@test "paths may have spaces and letters beyond ASCII" {
	mkdir "données à"
	echo bonjour >"données à/f"
	run_script 'cat "/日本 語/f"' 'bind("données à"; "/日本 語"; ["bind", "ro"])'
	assert_prints bonjour
}
