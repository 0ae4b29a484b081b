#!/usr/bin/env bats
# Each field of linux.resources, on cgroup v1 and converted for v2.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Sets DISK to the numbers of a block device, and DISK_JSON to the same as jq fields.
find_disk() {
	local disks=(/sys/block/*/dev)
	[[ -e ${disks[0]} ]] || modprobe loop
	disks=(/sys/block/*/dev)
	DISK=$(<"${disks[0]}")
	DISK_JSON="major: ${DISK%:*}, minor: ${DISK#*:}"
}

# Newer kernels accept a write to the v1 file and discard it.
require_soft_limits() {
	local trial
	if is_cgroup_v2; then return; fi
	trial=$(cgroup_directory memory)/trial
	mkdir "$trial"
	echo 4096 >"$trial/memory.soft_limit_in_bytes"
	[[ $(<"$trial/memory.soft_limit_in_bytes") == 4096 ]] || skip "the kernel ignores soft limits on cgroup v1"
}

has_controller() {
	[[ -d /sys/fs/cgroup/$1 ]] || grep -qsw "$1" /sys/fs/cgroup/cgroup.controllers
}

# bats test_tags=vm
@test "memory, cpu, cpuset and pids limits are set" {
	create_with_resources '{memory: {limit: 67108864, swap: 100663296}, pids: {limit: 99},
		cpu: {shares: 1024, quota: 50000, period: 200000, burst: 10000, cpus: "0", mems: "0"}}'
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_limit memory.memsw.limit_in_bytes 100663296 memory.swap.max 33554432
	assert_limit cpu.shares 1024 cpu.weight 100
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 200000"
	assert_limit cpu.cfs_period_us 200000 cpu.max "50000 200000"
	assert_limit cpu.cfs_burst_us 10000 cpu.max.burst 10000
	assert_cgroup cpuset.cpus 0 cpuset.mems 0 pids.max 99
}

# bats test_tags=vm
@test "the memory reservation is set, at create and update" {
	create_with_resources '{memory: {reservation: 33554432}}'
	require_soft_limits
	assert_limit memory.soft_limit_in_bytes 33554432 memory.low 33554432
	runtime update --memory-reservation 1024k "$ID"
	assert_limit memory.soft_limit_in_bytes 1048576 memory.low 1048576
}

# bats test_tags=vm
@test "-1 means no limit" {
	create_with_resources '{memory: {limit: -1, swap: -1}, cpu: {quota: -1}, pids: {limit: -1}}'
	assert_limit memory.limit_in_bytes "$V1_UNLIMITED" memory.max max
	assert_limit memory.memsw.limit_in_bytes "$V1_UNLIMITED" memory.swap.max max
	assert_limit cpu.cfs_quota_us -1 cpu.max "max 100000"
	assert_cgroup pids.max max
}

# bats test_tags=vm
@test "the zeros that Docker sends mean unset" {
	create_with_resources '{memory: {limit: 0, reservation: 0, kernel: 0, disableOOMKiller: false},
		cpu: {shares: 0, quota: 0, period: 0}, blockIO: {weight: 0}}'
	assert_limit memory.limit_in_bytes "$V1_UNLIMITED" memory.max max
	assert_limit cpu.shares 1024 cpu.weight 100
	assert_limit cpu.cfs_quota_us -1 cpu.max "max 100000"
}

# bats test_tags=vm
@test "a quota alone has the default period, and swap equal to the limit means none" {
	create_with_resources '{cpu: {quota: 25000, idle: 1}, memory: {limit: 67108864, swap: 67108864}}'
	assert_limit cpu.cfs_quota_us 25000 cpu.max "25000 100000"
	assert_limit memory.memsw.limit_in_bytes 67108864 memory.swap.max 0
	assert_cgroup cpu.idle 1
}

@test "swappiness, the OOM killer's switch and the real-time period are set on v1" {
	require_cgroup_v1
	create_with_resources '{memory: {swappiness: 7, disableOOMKiller: true, useHierarchy: true}, cpu: {realtimePeriod: 500000}}'
	assert_cgroup memory.swappiness 7 memory.use_hierarchy 1 cpu.rt_period_us 500000
	assert_contains "$(cgroup_value memory.oom_control)" "oom_kill_disable 1"
}

# bats test_tags=unlike-runc
@test "kernelTCP is set on v1" {
	require_cgroup_v1
	create_with_resources '{memory: {kernelTCP: 8388608}}'
	assert_cgroup memory.kmem.tcp.limit_in_bytes 8388608
}

# bats test_tags=unlike-runc
@test "a kernel memory limit, which Linux no longer enforces, is refused" {
	configure '.linux.resources.memory.kernel = 67108864'
	assert_refused memory.kernel
}

# bats test_tags=vm
@test "block I/O is throttled by device" {
	find_disk
	create_with_resources "{blockIO: {throttleReadBpsDevice: [{$DISK_JSON, rate: 100000000}],
		throttleWriteBpsDevice: [{$DISK_JSON, rate: 200000000}], throttleReadIOPSDevice: [{$DISK_JSON, rate: 3000}],
		throttleWriteIOPSDevice: [{$DISK_JSON, rate: 4000}]}}"
	if is_cgroup_v2; then
		assert_cgroup io.max "$DISK rbps=100000000 wbps=200000000 riops=3000 wiops=4000"
	else
		assert_cgroup blkio.throttle.read_bps_device "$DISK 100000000" blkio.throttle.write_bps_device "$DISK 200000000" \
			blkio.throttle.read_iops_device "$DISK 3000" blkio.throttle.write_iops_device "$DISK 4000"
	fi
}

# bats test_tags=vm
@test "the block I/O weight is converted for v2, at create and update" {
	require_cgroup_v2
	create_with_resources '{blockIO: {weight: 500}}'
	if [[ -e $(cgroup_directory io)/io.bfq.weight ]]; then
		expected=(io.bfq.weight "default 500" "default 1000")
	else
		expected=(io.weight "default 4950" "default 10000")
	fi
	assert_cgroup "${expected[0]}" "${expected[1]}"
	runtime update --blkio-weight 1000 "$ID"
	assert_cgroup "${expected[0]}" "${expected[2]}"
}

# bats test_tags=vm
@test "huge pages are limited by size" {
	has_controller hugetlb || skip "the host has no hugetlb controller"
	create_with_resources '{hugepageLimits: [{pageSize: "2MB", limit: 4194304}]}'
	assert_limit hugetlb.2MB.limit_in_bytes 4194304 hugetlb.2MB.max 4194304
	assert_limit hugetlb.2MB.rsvd.limit_in_bytes 4194304 hugetlb.2MB.rsvd.max 4194304
}

# bats test_tags=vm
@test "unified writes v2 files, wins over the converted fields, and can be updated" {
	require_cgroup_v2
	create_with_resources '{pids: {limit: 10}, unified: {"pids.max": "77", "memory.high": "50331648", "memory.oom.group": "1"}}'
	assert_cgroup pids.max 77 memory.high 50331648 memory.oom.group 1
	runtime update --resources - "$ID" <<<'{"unified": {"memory.high": "max", "cpu.max": "5000 50000"}}'
	assert_cgroup pids.max 77 memory.high max cpu.max "5000 50000"
}

# bats test_tags=vm
@test "a unified key that the host has no file for is refused" {
	configure '.linux.resources.unified = {"memory.nonsense": "1"}'
	assert_refused_about 'memory.nonsense|unified'
}

# refuse_each WORD:RESOURCES...: each is refused in a message that has WORD, in either case.
refuse_each() {
	local pair
	for pair; do
		configure ".linux.resources = ${pair#*:}"
		assert_refused_about "${pair%%:*}"
	done
}

# bats test_tags=vm
@test "values that the kernel rejects are named" {
	refuse_each 'cpus:{cpu: {cpus: "4000"}}' 'quota|cpu.max:{cpu: {quota: 5}}' \
		'swap|memsw:{memory: {limit: 67108864, swap: 33554432}}'
}

# bats test_tags=vm,unlike-runc
@test "a limit on something that the host lacks is an error" {
	refuse_each 'rdma:{rdma: {nosuch0: {hcaHandles: 1, hcaObjects: 1}}}' \
		'huge:{hugepageLimits: [{pageSize: "3MB", limit: 0}]}' \
		'leaf:{blockIO: {leafWeight: 100}}' \
		'weight:{blockIO: {weightDevice: [{major: 60, minor: 0, weight: 100}]}}' \
		'network|net_prio:{network: {priorities: [{name: "nosuch0", priority: 1}]}}'
}

# bats test_tags=vm,unlike-runc
@test "a limit that cgroup v2 has no means for is an error" {
	require_cgroup_v2
	refuse_each 'realtime:{cpu: {realtimeRuntime: 1000, realtimePeriod: 100000}}' 'network|net_cls:{network: {classID: 7}}'
}
