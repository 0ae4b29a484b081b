#!/usr/bin/env bats
# agentbox-systemd by itself: systemd alone writes the cgroup files here.
# shellcheck disable=SC2016 # another shell expands the script

load helpers

HELPER=${AGENTBOX%/*}/../libexec/agentbox/agentbox-systemd

setup() {
	UNIT=helper-$$.scope
	CGROUP=/machine.slice/$UNIT
	BACKGROUND=()
	background sleep 1000
	SLEEPER=$!
}

teardown() {
	kill -KILL "${BACKGROUND[@]}" 2>/dev/null || true
	helper stop
}

# helper VERB ARGUMENT...
helper() {
	"$HELPER" system "$1" "$UNIT" "${@:2}"
}

start_scope() {
	helper start machine.slice "$SLEEPER" "$@"
}

@test "start makes a delegated scope, and stop removes it, twice over" {
	start_scope
	assert_in_cgroup "$SLEEPER"
	assert_properties ActiveState=active Delegate=yes
	helper stop
	unit_is_gone
	has_exited "$SLEEPER"
	helper stop
}

@test "systemd writes back each file that it was given" {
	local file pairs=() settings=(
		memory.max=67108864 memory.high=50331648 memory.low=8388608 memory.min=4194304
		memory.swap.max=0 memory.oom.group=1 cpu.weight=37 "cpu.max=25000 50000"
		cpuset.cpus=1 cpuset.mems=0 pids.max=99 "io.weight=default 250"
	)
	start_scope "${settings[@]}" hugetlb.2MB.max=0
	for file in "${settings[@]}"; do
		pairs+=("${file%%=*}" "${file#*=}")
	done
	assert_lasting "${pairs[@]}"
}

@test "update changes what it names and keeps the rest" {
	start_scope memory.max=64M pids.max=99 "cpu.max=25000 50000" cpuset.cpus=1
	helper update memory.max=max cpu.max=10000 cpuset.cpus=0-1
	assert_lasting memory.max max pids.max 99 cpu.max "10000 50000" cpuset.cpus 0-1
	helper update cpu.cfs_period_us=20000
	assert_cgroup cpu.max "10000 20000"
	helper update cpu.max=max
	assert_matches "$(cgroup_value cpu.max)" "^max "
}

@test "a quota of under one percent is rounded up, so that a reload does not lift it" {
	start_scope "cpu.max=1000 1000000"
	assert_lasting cpu.max "10000 1000000"
}

@test "cpu.idle is set and cleared, and clearing it spares a weight" {
	start_scope cpu.idle=1
	assert_lasting cpu.idle 1
	helper update cpu.idle=0
	assert_cgroup cpu.idle 0 cpu.weight 100
	helper update cpu.weight=37
	helper update cpu.idle=0
	assert_cgroup cpu.weight 37
}

@test "BFQ weights are scaled so that systemd scales them back" {
	start_scope io.bfq.weight=500 "io.bfq.weight=7:0 50"
	assert_properties IOWeight=4500 "IODeviceWeight=/dev/block/7:0 50"
}

@test "cgroup v1's files become properties" {
	start_scope memory.limit_in_bytes=67108864 cpu.shares=1 cpu.cfs_period_us=50000 \
		cpu.cfs_quota_us=25000 blkio.weight=300 devices.deny=a "devices.allow=c 1:3 r" \
		"devices.allow=c 1:3 w" "devices.allow=c 136:* rwm" "devices.deny=c 136:* m" \
		"devices.allow=b *:* m"
	reload
	assert_properties MemoryLimit=67108864 CPUShares=2 CPUQuotaPerSecUSec=500ms BlockIOWeight=300 \
		DevicePolicy=strict "DeviceAllow="{"/dev/char/1:3 rw","char-136 rw","block-* m"}
	helper update devices.deny=a "devices.allow=c 1:5 r"
	assert_properties "DeviceAllow=/dev/char/1:5 r"
}

@test "a denial that systemd would undo is refused, like a bad value, and makes no unit" {
	run start_scope devices.allow=a "devices.deny=c 1:5 rwm"
	assert_failure 'systemd would undo "c 1:5 rwm"'
	run start_scope memory.max=lots
	assert_failure 'memory.max: "lots" is not an integer'
	run helper start not-a-slice "$SLEEPER"
	assert_failure not-a-slice
	run helper start machine.slice 4194303
	assert_failure "start $UNIT: "
	assert_equal "${#lines[@]}" 1
	unit_is_gone
}

@test "a failed unit gives up its name, and a live one does not" {
	systemd-run --quiet --scope --unit "$UNIT" --property RuntimeMaxSec=10ms sleep 1000 || true
	wait_for systemctl --quiet is-failed "$UNIT"
	start_scope
	background sleep 1000
	run helper start machine.slice "$!"
	assert_failure "$UNIT"
	assert_in_cgroup "$SLEEPER"
}

@test "attach moves a process to the scope or below it" {
	start_scope
	mkdir "/sys/fs/cgroup$CGROUP/below"
	background sleep 1000
	helper attach below "$!"
	assert_in_cgroup "$!" /below
	background sleep 1000
	helper attach "" "$!"
	assert_in_cgroup "$!"
}

@test "either of the manager's own socket and the system bus is enough" {
	without() {
		unshare --mount sh -c 'mount --bind /dev/null "$0" && exec "$@"' "$1" "$HELPER" system "${@:2}"
	}
	without /run/systemd/private start "$UNIT" machine.slice "$SLEEPER"
	assert_in_cgroup "$SLEEPER"
	without /run/dbus/system_bus_socket stop "$UNIT"
	unit_is_gone
}
