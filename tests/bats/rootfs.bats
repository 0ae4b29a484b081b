#!/usr/bin/env bats
# The root itself: read-only, masked and read-only paths, propagation and --no-pivot.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# The optional fields of the root's line in mountinfo, without their numbers.
SHOW_PROPAGATION='awk "\$5 == \"/\"" /proc/self/mountinfo | grep -Eo "shared|master|unbindable" | xargs'

make_shared_volume() {
	mount --mkdir -t tmpfs --make-shared tmpfs volume
	mkdir volume/late
}

make_root_shared() {
	mount --bind "$BUNDLE" "$BUNDLE"
	mount --make-shared "$BUNDLE"
	cd "$BUNDLE" || return
}

@test "the root is writable, at an absolute or a relative path" {
	run_script 'echo one >/file' ".root.path = \"$ROOTFS\""
	assert_success
	run_script 'echo two >>/file' '.root.path = "../box/rootfs/"'
	assert_success
	assert_equal "$(<"$ROOTFS/file")" $'one\ntwo'
}

@test "a read-only root leaves its mounts, and the host's view, writable" {
	run_script 'touch /new/mount/ok; echo wrote; touch /file' '.root.readonly = true | tmpfs("/new/mount"; [])'
	assert_failure wrote "/file: Read-only file system"
	touch "$ROOTFS/file"
}

@test "a root on a read-only mount runs" {
	mount --bind -o ro,nosuid,nodev "$ROOTFS" "$ROOTFS"
	run_script 'head -n1 /proc/self/mountinfo | cut -d" " -f6 | cut -d, -f1' '.root.readonly = true'
	assert_prints ro
}

@test "mounts already under the root come along" {
	mount -t tmpfs tmpfs "$ROOTFS/root"
	echo below >"$ROOTFS/root/file"
	run_script 'cat /root/file'
	assert_prints below
}

@test "masked files are empty, masked directories empty and read-only, and missing ones skipped" {
	echo secret >"$ROOTFS/root/secret"
	run_script 'cat /etc/passwd /proc/version; ls /root; ls /sys/kernel; echo end; touch /root/new' \
		'.linux.maskedPaths = ["/etc/passwd", "/proc/version", "/root", "/sys/kernel", "/no/such", "/proc/nosuch"]'
	assert_equal "$output" $'end\ntouch: /root/new: Read-only file system'
}

@test "read-only paths can be read but not written, and missing ones are skipped" {
	run_script 'exec 2>&1; set +e; cat /proc/sys/kernel/hostname; touch /etc/new; touch /tmp/ok; echo x | tee /proc/sys/kernel/hostname >/dev/null' \
		'.linux.readonlyPaths = ["/proc/sys", "/etc", "/no/such"]'
	assert_equal "$output" $'box\ntouch: /etc/new: Read-only file system\ntee: /proc/sys/kernel/hostname: Read-only file system'
}

@test "a read-only path keeps the mount's other flags" {
	run_script 'grep " /t " /proc/self/mountinfo | tail -n1 | cut -d" " -f6' \
		'tmpfs("/t"; ["nosuid", "noexec", "nodev"]) | .linux.readonlyPaths = ["/t"]'
	assert_prints ro,nosuid,nodev,noexec,relatime
}

@test "a later mount on the host reaches an rslave bind, and not an rprivate one" {
	make_shared_volume
	configure 'bind("volume"; "/slave"; ["rbind", "rslave"]) | bind("volume"; "/private"; ["rbind", "rprivate"])'
	start_container
	mount -t tmpfs tmpfs volume/late
	touch volume/late/file
	run inside 'find /slave /private -name file'
	assert_prints /slave/late/file
}

@test "a mount in the container reaches the host through an rshared bind, and not an rslave one" {
	make_shared_volume
	mkdir volume/other
	run_script 'mount -t tmpfs none /shared/late; mount -t tmpfs none /slave/other' 'grant(["SYS_ADMIN"])
		| .linux.rootfsPropagation = "rshared"
		| bind("volume"; "/shared"; ["rbind", "rshared"]) | bind("volume"; "/slave"; ["rbind", "rslave"])'
	assert_success
	assert_equal "$(mounts_under "$BUNDLE/volume")" "$BUNDLE/volume/late"$'\n'"$BUNDLE/volume"
}

@test "a new file system takes a propagation option" {
	run_script 'grep -E " /(s|u) " /proc/self/mountinfo | grep -Eo "shared|unbindable"' 'tmpfs("/s"; ["shared"]) | tmpfs("/u"; ["runbindable"])'
	assert_prints shared unbindable
}

@test "rootfsPropagation sets the propagation of the root" {
	for pair in shared:shared rshared:shared private: rprivate: unbindable:unbindable runbindable:unbindable; do
		run_script "$SHOW_PROPAGATION" ".linux.rootfsPropagation = \"${pair%:*}\""
		assert_prints "${pair#*:}"
	done
}

# bats test_tags=unlike-runc
@test "with a slave root, a later mount under it on the host shows inside" {
	make_root_shared
	configure '.linux.rootfsPropagation = "rslave"'
	start_container
	mount -t tmpfs tmpfs "$ROOTFS/root"
	touch "$ROOTFS/root/late"
	run inside 'ls /root'
	assert_prints late
}

@test "the container's mounts never reach a host whose mounts are shared" {
	make_root_shared
	before=$(</proc/self/mountinfo)
	for propagation in "" rprivate rslave rshared; do
		configure ".linux.rootfsPropagation = \"$propagation\""
		start_container
		assert_equal "$(</proc/self/mountinfo)" "$before"
		runtime delete --force "$ID"
	done
}

@test "an unknown rootfsPropagation is named" {
	configure '.linux.rootfsPropagation = "sideways"'
	assert_refused sideways
}

# bats test_tags=vm
@test "--no-pivot confines init and exec to the root" {
	touch "$ROOTFS/marker"
	set_script 'ls /marker /../marker; exec sleep 1000' '.root.readonly = true'
	start_container --no-pivot
	wait_for file_has "$OUT" $'/../marker\n/marker'
	run inside 'ls /marker; cat /proc/1/comm; touch /new'
	assert_failure /marker "Read-only file system"
	runtime delete --force "$ID"
	assert_nothing_left
}
