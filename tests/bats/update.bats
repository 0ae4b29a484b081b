#!/usr/bin/env bats
# update: changing the limits of a live container.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

setup() {
	setup_bundle
	configure '.linux.resources += {memory: {limit: 67108864, swap: 134217728}, pids: {limit: 50},
		cpu: {shares: 512, quota: 50000, period: 200000}}'
	start_container
}

# bats test_tags=vm
@test "each flag changes its limit" {
	runtime update --memory 32M --memory-swap 48m --pids-limit 60 --cpu-share 1024 \
		--cpu-quota 30000 --cpu-period 60000 --cpu-burst 2000 --cpuset-cpus 0 --cpuset-mems 0 "$ID"
	assert_limit memory.limit_in_bytes 33554432 memory.max 33554432
	assert_limit memory.memsw.limit_in_bytes 50331648 memory.swap.max 16777216
	assert_limit cpu.shares 1024 cpu.weight 100
	assert_limit cpu.cfs_quota_us 30000 cpu.max "30000 60000"
	assert_limit cpu.cfs_period_us 60000 cpu.max "30000 60000"
	assert_limit cpu.cfs_burst_us 2000 cpu.max.burst 2000
	assert_cgroup pids.max 60 cpuset.cpus 0 cpuset.mems 0
	runtime update --cpu-idle 1 "$ID"
	assert_cgroup cpu.idle 1
}

# bats test_tags=vm
@test "JSON from stdin or a file changes only what it names, and Docker's zeros nothing" {
	runtime update --resources - "$ID" <<<'{"pids": {"limit": 70}, "memory": {"reservation": 0, "kernel": 0},
		"cpu": {"shares": 0, "quota": 0, "period": 0}, "blockIO": {"weight": 0}}'
	assert_cgroup pids.max 70
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_limit cpu.cfs_quota_us 50000 cpu.max "50000 200000"

	echo '{"cpu": {"cpus": "0"}}' >resources.json
	runtime update --resources=resources.json "$ID"
	assert_cgroup cpuset.cpus 0 pids.max 70
}

# bats test_tags=vm,unlike-runc
@test "a memory limit of 0 leaves the limit and the swap as they are" {
	runtime update --resources - "$ID" <<<'{"memory": {"limit": 0}}'
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_limit memory.memsw.limit_in_bytes 134217728 memory.swap.max 67108864
}

# bats test_tags=vm
@test "the quota and the period can each change alone" {
	runtime update --cpu-quota 70000 "$ID"
	assert_limit cpu.cfs_period_us 200000 cpu.max "70000 200000"
	runtime update --cpu-period 300000 "$ID"
	assert_limit cpu.cfs_quota_us 70000 cpu.max "70000 300000"
}

# bats test_tags=vm
@test "memory and swap can rise above, and fall below, the old pair" {
	runtime update --memory 1G --memory-swap 2GiB "$ID"
	assert_limit memory.memsw.limit_in_bytes 2147483648 memory.swap.max 1073741824
	runtime update -r - "$ID" <<<'{"memory": {"limit": 16777216, "swap": 16777216}}'
	assert_limit memory.limit_in_bytes 16777216 memory.max 16777216
	assert_limit memory.memsw.limit_in_bytes 16777216 memory.swap.max 0
}

# bats test_tags=vm
@test "-1 lifts a limit" {
	runtime update --memory -1 --cpu-quota -1 --pids-limit -1 "$ID"
	assert_limit memory.limit_in_bytes "$V1_UNLIMITED" memory.max max
	assert_limit memory.memsw.limit_in_bytes "$V1_UNLIMITED" memory.swap.max max
	assert_limit cpu.cfs_quota_us -1 cpu.max "max 200000"
	assert_cgroup pids.max max
}

# bats test_tags=vm
@test "shares map onto the whole range of weights" {
	for pair in 2:1 512:59 262144:10000; do
		runtime update --cpu-share "${pair%:*}" "$ID"
		assert_limit cpu.shares "${pair%:*}" cpu.weight "${pair#*:}"
	done
}

@test "a pids limit of 0 lets nothing fork" {
	runtime update --pids-limit 0 "$ID"
	assert_matches "$(cgroup_value pids.max)" '^[01]$'
}

@test "the real-time flags set the period and the budget on v1" {
	require_cgroup_v1
	runtime update --cpu-rt-period 400000 --cpu-rt-runtime 0 "$ID"
	assert_cgroup cpu.rt_period_us 400000 cpu.rt_runtime_us 0
}

# bats test_tags=vm
@test "checkBeforeUpdate refuses a limit below what is in use" {
	inside 'head -c 900000 /dev/zero >/dev/ballast'
	run runtime update -r - "$ID" <<<'{"memory": {"limit": 524288, "swap": 524288, "checkBeforeUpdate": true}}'
	assert_failure memory
	assert_limit memory.limit_in_bytes 67108864 memory.max 67108864
	assert_status running
}

@test "a bad value or file is named, and changes nothing" {
	run runtime update --pids-limit 9 --memory lots "$ID"
	assert_failure lots
	run runtime update --resources nowhere.json "$ID"
	assert_failure nowhere.json
	run runtime update --resources - "$ID" <<<'{"pids": {"limit": 9'
	assert_failure
	assert_cgroup pids.max 50
}

@test "the Intel RDT flags fail on a host without resctrl" {
	[[ ! -e /sys/fs/resctrl/schemata ]] || skip "the host has resctrl mounted"
	for flag in --l3-cache-schema=L3:0=f --mem-bw-schema=MB:0=50; do
		run runtime update "$flag" "$ID"
		assert_failure
		assert_matches "${output,,}" rdt
	done
}

@test "a stopped container cannot be updated" {
	runtime kill "$ID" KILL
	wait_for has_status stopped
	run runtime update --pids-limit 9 "$ID"
	assert_failure "not running"
}
