#!/usr/bin/env bats
# --systemd-cgroup as root.
# shellcheck disable=SC2016 # jq and the container's shell expand the scripts

load helpers

@test "the container and what exec starts are in a scope, which delete removes" {
	start_container
	assert_in_cgroup "$(container_pid)"
	assert_properties ActiveState=active Delegate=yes
	run inside 'cat /proc/self/cgroup'
	assert_prints "0::$CGROUP"
	runtime delete --force "$ID"
	unit_is_gone
	assert_nothing_left
}

@test "a container runs twice under one name, in a nested slice, and sees its scope as the root" {
	configure '.linux.cgroupsPath = "outer-inner.slice:test:" + $id' --arg id "$ID"
	run_script 'cat /proc/self/cgroup'
	assert_prints "0::/outer.slice/outer-inner.slice/$UNIT"
	run_script 'cat /proc/self/cgroup' 'namespace("cgroup")'
	assert_prints 0::/
	unit_is_gone
}

@test "limits survive a reload" {
	local disk
	modprobe loop
	disk=$(</sys/block/loop0/dev)
	configure '.linux.resources += {
		memory: {limit: 67108864, reservation: 8388608, swap: 100663296},
		cpu: {quota: 25000, period: 50000, cpus: "1", mems: "0"},
		pids: {limit: 99},
		blockIO: {throttleReadBpsDevice: [{major: $major, minor: $minor, rate: 1048576}]},
		unified: {"memory.high": "50331648", "memory.oom.group": "1", "cpu.weight": "37"}}' \
		--argjson major "${disk%:*}" --argjson minor "${disk#*:}"
	start_container
	assert_lasting memory.max 67108864 memory.low 8388608 memory.swap.max 33554432 \
		memory.high 50331648 memory.oom.group 1 cpu.max "25000 50000" cpu.weight 37 \
		cpuset.cpus 1 cpuset.mems 0 pids.max 99 io.max "$disk rbps=1048576 wbps=max riops=max wiops=max"
}

@test "an update survives a reload, with the limits that it did not name" {
	configure '.linux.resources += {memory: {limit: 67108864}, pids: {limit: 99},
		cpu: {quota: 25000, period: 50000}}'
	start_container
	runtime update --memory 33554432 --cpu-quota 10000 "$ID"
	assert_lasting memory.max 33554432 cpu.max "10000 50000" pids.max 99
}

@test "device access and denial survive a reload and an update" {
	assert_devices() {
		run inside 'echo >/dev/null; head -c 1 /dev/zero >/dev/null; : </dev/ptmx; : </dev/granted
			echo allowed; : </dev/withheld'
		assert_failure allowed "/dev/withheld: Operation not permitted"
	}
	configure '.linux.devices = [{path: "/dev/granted", type: "c", major: 10, minor: 200},
			{path: "/dev/withheld", type: "c", major: 10, minor: 232}]
		| .linux.resources.devices += [{allow: true, type: "c", major: 10, minor: 200, access: "r"}]'
	start_container
	assert_devices
	reload
	assert_devices
	runtime update --pids-limit 50 "$ID"
	assert_devices
}

@test "a paused container stays frozen through a reload and an update" {
	start_container
	runtime pause "$ID"
	reload
	runtime update --pids-limit 50 "$ID"
	assert_status paused
	assert_contains "$(cgroup_value cgroup.events)" "frozen 1"
	runtime resume "$ID"
	run inside 'echo awake'
	assert_prints awake
}

@test "the kernel's killing one process for memory does not make systemd stop the rest" {
	configure '.linux.resources.memory = {limit: 33554432, swap: 33554432}'
	start_container
	run inside 'dd if=/dev/zero of=/dev/null bs=64M count=1'
	assert_exit 137
	assert_properties ActiveState=active
	assert_status running
}

@test "a container whose scope systemd has removed is stopped, and can be deleted" {
	set_script true
	start_container
	wait_for unit_is_gone
	assert_status stopped
	runtime delete "$ID"
	assert_nothing_left
}

@test "a failed create leaves no unit" {
	configure '.process.args = ["absent"]'
	assert_refused absent
	unit_is_gone
	configure 'script("true") | hook("createRuntime"; "echo objection; exit 1")'
	assert_refused objection
	unit_is_gone
}

@test "a cgroupsPath that is not SLICE:PREFIX:NAME is refused" {
	configure '.linux.cgroupsPath = "/plain/path"'
	assert_refused /plain/path
}

@test "a second container cannot take the scope of a first, or end it by trying" {
	local first=$ID
	start_container
	new_bundle second
	configure '.linux.cgroupsPath = "machine.slice:test:" + $id' --arg id "$first"
	run create_container
	assert_failure
	use_bundle box
	assert_status running
	assert_properties ActiveState=active
}

@test "systemd runs as a container's init, and exec joins it" {
	# This machine's /usr has systemd. Without an id it would do a first boot's slow set-up.
	mkdir -p machine/{etc/systemd/system,usr}
	ln -s usr/{bin,lib,lib64,sbin} machine/
	systemd-id128 new >machine/etc/machine-id
	printf '%s\n' '[Unit]' DefaultDependencies=no '[Service]' 'ExecStart=/bin/sleep 1000' \
		TasksMax=7 >machine/etc/systemd/system/work.service
	configure '.root.path = "machine" | namespace("cgroup")
		| .process.args = ["/lib/systemd/systemd", "--unit=work.service"]
		| .process.env += ["container=agentbox", "SYSTEMD_GENERATOR_PATH=/none"]
		| grant(["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETPCAP", "SETUID"])
		| bind("/usr"; "/usr"; ["bind", "ro"]) | tmpfs("/run"; []) | tmpfs("/run/lock"; [])
		| tmpfs("/dev/shm"; []) | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])
		| .linux.seccomp = $profile[0]' \
		--slurpfile profile "${AGENTBOX%/*}/../share/agentbox/seccomp/default.json"
	start_container
	WAIT_SECONDS=120 wait_for file_has "/sys/fs/cgroup$CGROUP/system.slice/work.service/pids.max" 7
	reload
	run inside 'systemctl is-active work.service; cat /proc/self/cgroup'
	assert_prints active 0::/init.scope
	runtime delete --force "$ID"
	unit_is_gone
	assert_nothing_left
}
