# What the systemd suite loads. Run it with: VM_SYSTEMD=1 tests/lab/vm.sh bats tests/bats/systemd
#
# Besides the runtime suite's variables, each test has UNIT, its container's scope.
# shellcheck shell=bash disable=SC2034,SC2016 # the tests read the variables; jq expands filters

# shellcheck source-path=SCRIPTDIR source=../helpers.bash
source "${BASH_SOURCE[0]%/*}/../helpers.bash"

# These tests reload the manager and add a user, which nobody wants done to their own machine.
require_lab_systemd() {
	[[ ${AGENTBOX_LAB:-} == vm && -d /run/systemd/system ]] ||
		fail "run this under VM_SYSTEMD=1 tests/lab/vm.sh"
}

setup_file() {
	require_lab_systemd
}

setup() {
	setup_bundle
	use_scope machine.slice
}

# use_scope SLICE [CGROUP OF THE MANAGER]
use_scope() {
	UNIT=test-$ID.scope
	CGROUP=${2:-}/$1/$UNIT
	RUNTIME+=(--systemd-cgroup)
	configure '.linux.cgroupsPath = $path' --arg path "$1:test:$ID"
}

# The system manager's systemctl; user.bats replaces it.
manager() {
	systemctl "$@"
}

# A manager answers again only when it has rewritten its cgroups.
reload() {
	manager daemon-reload
	manager show --property Version >/dev/null
}

# assert_properties NAME=VALUE...
assert_properties() {
	local IFS=,
	assert_equal "$(manager show --property "${*%%=*}" "$UNIT" | sort)" "$(printf '%s\n' "$@" | sort)"
}

unit_is_gone() {
	[[ -z $(manager list-units --all --plain --no-legend "$UNIT") ]]
}

# assert_lasting FILE VALUE [FILE VALUE]...: the cgroup has them, before and after a reload.
assert_lasting() {
	assert_cgroup "$@"
	reload
	assert_cgroup "$@"
}

# assert_in_cgroup PID [SUBCGROUP]
assert_in_cgroup() {
	assert_equal "$(<"/proc/$1/cgroup")" "0::$CGROUP${2:-}"
}
