# Engines as Debian sets them up, with systemd managing the cgroups. systemd has to see their
# pids, so they run without namespaces of their own, and change the system: only the lab VM with
# VM_SYSTEMD=1 will do. A file defines `cli`.
# shellcheck shell=bash

# shellcheck source=tests/bats/engines/helpers.bash
source "${BASH_SOURCE[0]%/*}/../helpers.bash"

export WAIT_SECONDS=120

prepare_vm() {
	: "${AGENTBOX:?set it to the path of an installed runtime}"
	[[ ${AGENTBOX_LAB:-} == vm && -d /run/systemd/system ]] ||
		fail "run this under VM_SYSTEMD=1 tests/lab/vm.sh" || return
	export LAB
	LAB=$(mktemp -d /scratch/lab.XXXXXX)
	chmod 755 "$LAB"
	cd "$LAB" || return
	"$LAB_SCRIPTS/rootfs.sh" busybox root
}

import_busybox() {
	tar -C "$LAB/root" -cf - . | cli import -c "ENV PATH=/bin" - "$BUSYBOX"
}

# assert_limits_in_scope REGEX: for a container that was given --memory=64m --pids-limit=50.
assert_limits_in_scope() {
	local cgroup
	cgroup=$(<"/proc/$(container_pid)/cgroup")
	assert_matches "$cgroup" "$1"
	run inside 'cd /sys/fs/cgroup; cat /proc/self/cgroup memory.max pids.max'
	assert_prints 0::/ $((64 << 20)) 50
}
