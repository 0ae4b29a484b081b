# Finding a container's cgroups on v1, hybrid and v2 hosts.
# shellcheck shell=bash disable=SC2034 # the tests read the variables

is_cgroup_v2() {
	[[ -e /sys/fs/cgroup/cgroup.controllers ]]
}

require_cgroup_v1() {
	if is_cgroup_v2; then skip "the host has no cgroup v1 controllers"; fi
}

require_cgroup_v2() {
	is_cgroup_v2 || skip "the host's controllers are not on cgroup v2"
}

# cgroup_directory CONTROLLER: where the container's files of that controller are.
cgroup_directory() {
	if is_cgroup_v2; then
		echo "/sys/fs/cgroup$CGROUP"
	else
		echo "/sys/fs/cgroup/$1$CGROUP"
	fi
}

# Print the container's directory in each hierarchy that has one.
cgroup_directories() {
	local directory
	for directory in /sys/fs/cgroup{,/*}"$CGROUP"; do
		[[ ! -d $directory ]] || echo "$directory"
	done
}

# cgroup_value FILE: print one of the container's files, such as pids.max.
cgroup_value() {
	echo "$(<"$(cgroup_directory "${1%%.*}")/$1")"
}

# assert_cgroup FILE VALUE [FILE VALUE]...
assert_cgroup() {
	while (($#)); do
		assert_equal "$1: $(cgroup_value "$1")" "$1: $2" || return
		shift 2
	done
}

# assert_limit V1-FILE V1-VALUE V2-FILE V2-VALUE: the pair for this host.
assert_limit() {
	if is_cgroup_v2; then
		assert_cgroup "$3" "$4"
	else
		assert_cgroup "$1" "$2"
	fi
}

# How cgroup v1 shows that memory has no limit, with 4 KiB pages.
V1_UNLIMITED=9223372036854771712

# create_with_resources RESOURCES: a jq object that is added to linux.resources.
create_with_resources() {
	configure ".linux.resources += $1"
	create_container
}
