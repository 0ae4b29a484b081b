#!/usr/bin/env bats
# What only a microVM has: its own kernel, a size, a VMM in a jail, and ways to fail. It needs KVM,
# and AGENTBOX set to agentbox-vm.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own RUNTIME

load ../helpers

vmm_pid() {
	local pid
	for pid in $(runtime ps --format json "$ID" | tr -c 0-9 ' '); do
		[[ $(<"/proc/$pid/comm") != agentbox-vmm ]] || echo "$pid"
	done
}

has_seen_oom_kill() {
	local events=memory.oom_control
	! is_cgroup_v2 || events=memory.events
	[[ $(cgroup_value "$events") =~ oom_kill\ [1-9] ]]
}

# run_until_ready SCRIPT [FILTER]: in the foreground of a background job, whose pid is RUNNER.
run_until_ready() {
	set_script "$@"
	background "${RUNTIME[@]}" --log "$WORK/log" run --pid-file pid "$ID" </dev/null >"$OUT" 2>&1
	RUNNER=$!
	wait_for file_has "$OUT" ready
}

@test "the container has a kernel of its own, sized by its limits" {
	configure '.linux.resources += {memory: {limit: 134217728}, cpu: {quota: 50000, period: 100000}}'
	start_container
	run inside 'cat /proc/sys/kernel/random/boot_id; nproc; awk "/MemTotal/ { print int(\$2 / 1024) }" /proc/meminfo'
	assert_success
	[[ ${lines[0]} != "$(</proc/sys/kernel/random/boot_id)" ]]
	assert_equal "${lines[1]}" 1
	((lines[2] > 128 && lines[2] < 200))
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 100000"
	run runtime update --memory 1g "$ID"
	assert_failure memory.limit "cannot grow"
}

@test "an annotation can ask for a microVM, and cannot steer it" {
	RUNTIME[0]=${AGENTBOX%-vm}
	mkdir "$ROOTFS/boot"
	echo "not a kernel" | tee "$ROOTFS/boot/vmlinux" >vmlinux
	run_script 'cat /proc/cmdline; grep -c virtiofs /proc/mounts' '.annotations = {
		"agentbox.isolation": "vm", "io.katacontainers.config.hypervisor.kernel": "vmlinux",
		"io.katacontainers.config.hypervisor.kernel_params": "steered"}'
	assert_success
	refute_contains "$output" steered
	assert_equal "${lines[1]}" 1
}

@test "the vm object sets the number of CPUs, and selects a microVM under the plain name" {
	RUNTIME[0]=${AGENTBOX%-vm}
	run_script 'nproc; cat /proc/sys/kernel/random/boot_id' '.vm.hwConfig = {vcpus: 3, memory: 134217728}'
	assert_success
	assert_equal "${lines[0]}" 3
	[[ ${lines[1]} != "$(</proc/sys/kernel/random/boot_id)" ]]
}

@test "the VMM is jailed, and the stand-in has no privilege" {
	local vmm task
	start_container
	vmm=$(vmm_pid)
	for task in /proc/"$vmm"/task/*; do
		# KVM's own worker is a kernel thread that never leaves the kernel.
		[[ $(<"$task/comm") != kvm-* ]] || continue
		assert_matches "$(<"$task/status")" $'CapPrm:\t00000000800000db\n.*NoNewPrivs:\t1\nSeccomp:\t2\n'
	done
	assert_equal "$(ls -A "/proc/$vmm/root/")" ""
	[[ ! /proc/$vmm/ns/pid -ef /proc/self/ns/pid && ! /proc/$vmm/ns/pid -ef /proc/$(container_pid)/ns/pid ]]
	assert_matches "$(<"/proc/$(container_pid)/status")" $'CapPrm:\t0{16}\n'
}

@test "the container's AppArmor profile confines the VMM" {
	[[ $(</sys/module/apparmor/parameters/enabled) == Y ]] || skip "the host has no AppArmor"
	apparmor_parser --replace <<<"profile $ID flags=(attach_disconnected) {
		file, capability, network, unix, signal, deny /**/guarded w, deny /guarded w, }"
	run_script 'touch /tmp/free; echo written; touch /tmp/guarded' \
		'.process.apparmorProfile = $name' --arg name "$ID"
	apparmor_parser --remove <<<"profile $ID {}"
	assert_failure written "guarded: Permission denied"
}

@test "the host keeps a volume read-only even if the guest remounts it" {
	mkdir volume
	run_script 'mount -o remount,rw,bind /volume; mount -o remount,rw,bind /
		for path in /volume/x /x; do touch $path 2>&1 | grep -c Read-only; done' \
		'grant(["SYS_ADMIN"]) | .root.readonly = true | bind("volume"; "/volume"; ["bind", "ro"])'
	assert_prints 1 1
}

@test "a volume keeps the restrictions of the host's mount" {
	mkdir volume
	mount -t tmpfs -o noexec tmpfs volume
	cp "$ROOTFS/bin/busybox" volume/true
	run_script '/volume/true || echo $?' 'bind("volume"; "/volume")'
	assert_contains "$output" $'Permission denied\n126'
}

@test "a user namespace maps the owners of files, and the VMM is in it" {
	mkdir volume
	chown -R 100000:100000 "$ROOTFS" volume
	touch volume/hosts
	set_script 'cd /volume; touch made; chown 5:6 made; stat -c %u made hosts /; exec sleep 1000' \
		'user_namespace(100000) | grant(["CHOWN"]) | bind("volume"; "/volume")'
	start_container
	wait_for file_has "$OUT" $'5\n65534\n0'
	assert_equal "$(stat -c %u:%g volume/made)" 100005:100006
	assert_matches "$(<"/proc/$(vmm_pid)/status")" $'Uid:\t100000\t'
	run inside 'echo >/volume/hosts'
	assert_failure "Permission denied"
}

@test "with a user namespace too, an OOM kill shows in the cgroup that engines watch" {
	chown -R 100000:100000 "$ROOTFS"
	configure 'user_namespace(100000) | .linux.resources.memory.limit = 16777216'
	start_container
	run runtime exec "$ID" dd if=/dev/zero of=/dev/null bs=64M count=1
	assert_exit 137
	wait_for has_seen_oom_kill
}

@test "a socket or device of the host cannot be a volume" {
	configure 'bind("/dev/zero"; "/zero")'
	assert_refused /dev/zero "cannot have"
}

@test "memory that the guest frees returns to the host" {
	local vmm
	start_container
	vmm=$(vmm_pid)
	resident_below() { (($(awk '/VmRSS/ { print $2 }' "/proc/$vmm/status") < $1 * 1024)); }
	inside 'dd if=/dev/zero of=/dev/null bs=192M count=1 2>/dev/null'
	(($(awk '/VmHWM/ { print $2 }' "/proc/$vmm/status") > 192 * 1024))
	WAIT_SECONDS=60 wait_for resident_below 128
}

@test "a killed VMM ends the container as a failure, with the cause in the log" {
	run_until_ready 'echo ready; exec sleep 1000'
	kill -KILL "$(vmm_pid)"
	finish "$RUNNER"
	assert_exit 255
	assert_contains "$(<"$WORK/log")" "the microVM has stopped"
	assert_nothing_left
}

@test "a guest panic ends the container, with the console's last lines in the log" {
	run_until_ready 'echo 2 >/proc/sys/vm/panic_on_oom; echo ready; exec dd if=/dev/zero of=/dev/null bs=64M count=1' \
		'grant(["SYS_ADMIN"]) | .linux.resources.memory.limit = 16777216'
	finish "$RUNNER"
	assert_exit 255
	assert_contains "$(<"$WORK/log")" "Kernel panic"
	assert_nothing_left
}

@test "a kernel that is missing, or is none, fails create and leaves nothing" {
	configure '.vm.kernel.path = "/absent/vmlinux"'
	assert_refused /absent/vmlinux "make guest-kernel"
	configure '.vm.kernel.path = $path' --arg path "$ROOTFS/etc/passwd"
	assert_refused "the microVM has stopped" "$ROOTFS/etc/passwd"
}

@test "git, gcc, sqlite and python work in a volume" {
	mkdir volume
	run_script 'cd /mnt; git init -q origin; cd origin
		echo "int main(void) { return 42; }" >a.c; git add a.c
		git -c user.name=a -c user.email=a@example.com commit -qm first
		cd ..; git clone -q origin copy; gcc copy/a.c -o built; ./built || echo $?
		flock built sh -c "flock -n built true || echo locked"
		python3 -m venv --without-pip env; env/bin/python -c "if True:
		import mmap, os, socket, sqlite3
		db = sqlite3.connect(\"db\"); db.execute(\"pragma journal_mode=wal\")
		db.execute(\"create table t as select 7\"); print(*db.execute(\"select * from t\").fetchone())
		server = socket.socket(socket.AF_UNIX); server.bind(\"sock\"); server.listen()
		socket.socket(socket.AF_UNIX).connect(\"sock\")
		fd = os.open(\"mapped\", os.O_RDWR | os.O_CREAT); os.ftruncate(fd, 6)
		mmap.mmap(fd, 6)[:] = b\"mapped\""' \
		'.root = {path: $root, readonly: true} | bind("volume"; "/mnt") | tmpfs("/tmp"; [])' \
		--arg root "$("$SUITE/../lab/rootfs.sh" debian-dev)"
	assert_prints 42 locked 7
	assert_equal "$(<volume/mapped)" mapped
}

@test "the guest kernel has 32-bit programs, overlayfs, inotify and extended attributes" {
	mkdir volume
	echo '.globl _start; _start: mov $1, %eax; mov $32, %ebx; int $0x80' | as --32 -o exit.o
	ld -m elf_i386 exit.o -o volume/exit32
	cat >volume/watch.py <<-'EOT'
		import ctypes, os
		libc = ctypes.CDLL(None)
		watcher = libc.inotify_init()
		libc.inotify_add_watch(watcher, b"/mnt", 0x100)
		open("/mnt/made", "w").close()
		print(os.read(watcher, 64)[16:].rstrip(b"\0").decode())
		os.setxattr("/mnt/made", "security.capability", bytes([0, 0, 0, 2, 32] + 15 * [0]))
	EOT
	run_script '/mnt/exit32 || echo $?; python3 -IS /mnt/watch.py; cd /tmp; mkdir upper work merged
		mount -t overlay -o lowerdir=/mnt,upperdir=upper,workdir=work overlay merged; ls merged/made' \
		'grant(["SYS_ADMIN", "DAC_OVERRIDE", "SETFCAP"]) | .root = {path: $root, readonly: true}
		| bind("volume"; "/mnt") | tmpfs("/tmp"; [])' --arg root "$("$SUITE/../lab/rootfs.sh" debian)"
	assert_prints 32 made merged/made
	assert_equal "$(getcap volume/made)" "volume/made cap_kill=p"
}

@test "events gives the machine's statistics, and an OOM kill in the guest" {
	configure '.linux.resources.memory.limit = 16777216'
	start_container
	background "${RUNTIME[@]}" events --interval 1s "$ID" >reports
	wait_for file_has reports '"type":"stats"'
	run runtime exec "$ID" dd if=/dev/zero of=/dev/null bs=64M count=1
	assert_exit 137
	wait_for file_has reports '"type":"oom"'
	inside true
}

@test "a boot that hangs fails create and leaves nothing" {
	echo '.globl _start; _start: hlt; jmp _start' | as -o hang.o
	ld -N -Ttext=0x1000000 hang.o -o hang 2>/dev/null
	configure '.vm.kernel.path = $path | .annotations["agentbox.templates"] = "off"' --arg path "$PWD/hang"
	assert_refused "60 s"
}
