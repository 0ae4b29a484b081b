#!/usr/bin/env bats
# events: statistics, and notice of running out of memory.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# bats file_tags=vm

SMALL_MEMORY='.linux.resources.memory = {limit: 33554432, swap: 33554432}'
HOG='dd if=/dev/zero of=/dev/null bs=64M count=1'

# assert_stats CONDITION [JQ OPTION...]: about the data of a new `events --stats`.
assert_stats() {
	run runtime events --stats "$ID"
	assert_success && assert_json "$output" ".data | $1" "${@:2}"
}

# Start events, as process FOLLOWER, and wait until it is watching.
follow() {
	EVENTS=$WORK/events
	background "${RUNTIME[@]}" events --interval 200ms "$ID" >"$EVENTS"
	FOLLOWER=$!
	wait_for file_has "$EVENTS" '"stats"'
}

# stop_and_assert_events CONDITION: about the array of all that the follower printed.
stop_and_assert_events() {
	runtime delete --force "$ID"
	finish "$FOLLOWER"
	assert_success && assert_json "$(<"$EVENTS")" "$1" --slurp --arg id "$ID"
}

@test "--stats prints one line with the limits and the use of each resource" {
	set_script 'dd if=/dev/zero of=/tmp/file bs=1M count=4; sleep 1000 & echo ready; wait' \
		'.mounts += [{destination: "/tmp", type: "tmpfs", source: "tmpfs"}]
		| .linux.resources += {memory: {limit: 67108864, swap: 100663296}, pids: {limit: 50},
			cpu: {cpus: "0", mems: "0"}}'
	start_container
	wait_for file_has "$OUT" ready
	assert_stats '
		keys == ["blkio", "cpu", "cpuset", "hugetlb", "intel_rdt", "memory", "network_interfaces", "pids"]
		and .pids == {current: 2, limit: 50} and .cpuset.cpus == [0] and .cpuset.mems == [0]
		and (.memory | .usage.limit == 67108864 and .swap.limit == 100663296
			and .usage.usage >= 4194304 and .swap.usage >= 4194304 and .raw.pgfault > 0)'
	assert_equal "${#lines[@]}" 1
	assert_json "$output" '.type == "stats" and .id == $id' --arg id "$ID"
}

@test "CPU times are in nanoseconds, and throttling is counted" {
	set_script 'while :; do :; done' '.linux.resources.cpu = {quota: 5000}'
	start_container
	wait_for grep -qE '^nr_throttled ([2-9][0-9]|[0-9]{3,})' "$(cgroup_directory cpu)/cpu.stat"
	runtime pause "$ID"
	if is_cgroup_v2; then
		total=$(cgroup_value cpu.stat | awk '$1 == "usage_usec" { print $2 "000" }')
		details='.psi.some | keys == ["avg10", "avg300", "avg60", "total"]'
	else
		total=$(cgroup_value cpuacct.usage)
		details='.usage | (.percpu | add) == .total and (.percpu_user | length) == (.percpu | length)'
	fi
	assert_stats ".cpu | ($details)"' and .usage.total == $total
		and (.usage | (.user + .kernel) / .total | . > 0.1 and . < 10)
		and (.throttling | .periods >= .throttledPeriods and .throttledPeriods >= 20 and .throttledTime > 0)' \
		--argjson total "$total"
}

@test "a created container without limits has statistics too" {
	create_container
	assert_stats '(.pids | has("limit") | not) and .memory.usage.limit > 9e18 and .memory.swap.limit > 9e18'
}

@test "reads and writes are counted for each disk" {
	truncate --size 4M "$WORK/disk"
	[[ -e /dev/loop-control ]] || modprobe loop
	disk=$(losetup --find --show "$WORK/disk")
	# The device stays until this descriptor is closed, however the test ends.
	exec {held}<"$disk"
	losetup --detach "$disk"
	read -r major minor < <(stat --format '%Hr %Lr' "$disk")
	set_script 'dd if=/dev/zero of=/dev/disk bs=64k count=2 oflag=direct; echo ready; exec sleep 1000' \
		'{major: $major, minor: $minor} as $disk
		| .linux.devices = [$disk + {type: "b", path: "/dev/disk"}]
		| .linux.resources.devices += [$disk + {type: "b", allow: true, access: "rw"}]
		| .linux.resources.blockIO.throttleWriteBpsDevice = [$disk + {rate: 1073741824}]' \
		--argjson major "$major" --argjson minor "$minor"
	start_container
	wait_for file_has "$OUT" ready
	assert_stats 'def written: .[] | select(.major == $major and (.minor // 0) == $minor and .op == "Write").value;
		.blkio | [.ioServiceBytesRecursive, .ioServicedRecursive | written] == [131072, 2]' \
		--argjson major "$major" --argjson minor "$minor"
	exec {held}<&-
}

@test "events repeats the statistics, and ends with the container" {
	start_container
	follow
	wait_for awk 'END { exit NR < 3 }' "$EVENTS"
	stop_and_assert_events 'all(.type == "stats") and .[0].data.pids.current == 1'
}

@test "an OOM kill is reported while the container goes on" {
	configure "$SMALL_MEMORY"
	start_container
	follow
	run inside "$HOG"
	assert_exit 137
	wait_for file_has "$EVENTS" '"oom"'
	assert_status running
	stop_and_assert_events 'map(select(.type != "stats")) | unique == [{type: "oom", id: $id}]'
}

# bats test_tags=unlike-runc
@test "an OOM kill of init is reported, and ends events without a delete" {
	set_script "exec $HOG" "$SMALL_MEMORY"
	create_container
	follow
	runtime start "$ID"
	finish "$FOLLOWER"
	assert_success
	assert_contains "$(<"$EVENTS")" '"oom"'
}

# bats test_tags=unlike-runc
@test "an OOM kill from before events began is not reported" {
	configure "$SMALL_MEMORY"
	start_container
	run inside "$HOG"
	assert_exit 137
	follow
	stop_and_assert_events 'all(.type == "stats")'
}

@test "--interval takes Go's durations, if they are positive" {
	create_container
	for interval in 1h30m 1.5s .5ms +10us 7µs 1ns; do
		runtime events --stats --interval "$interval" "$ID" >/dev/null
	done
	for interval in 5 s 1x 1e3s 1s2 1..5s "1 s" "" 9999999h; do
		run runtime events --stats --interval "$interval" "$ID"
		assert_failure interval
	done
	for interval in 0 0s -1s 0.1ns; do
		run runtime events --stats --interval "$interval" "$ID"
		assert_failure "greater than 0"
	done
}

@test "events refuses a container that is missing or has stopped" {
	run runtime events "$ID"
	assert_failure "does not exist"
	start_container
	runtime kill "$ID" KILL
	wait_for has_status stopped
	run runtime events --stats "$ID"
	assert_failure "is not running"
}
