# shellcheck shell=bash
# Making and removing the cgroups that hold a test's containers, on v1, hybrid and v2 hosts.

cgroup_is_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# cgroup_create DIR...: makes cgroups that accept processes.
cgroup_create() {
	local dir
	mkdir -p "$@"
	for dir; do
		# A new v1 cpuset has no CPUs and no memory nodes.
		if [[ -e $dir/cgroup.clone_children && -e $dir/cpuset.cpus ]]; then
			cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
			cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
		fi
	done
}

# cgroup_delegate DIR: gives the children of a v2 cgroup every controller that it has. The kernel
# allows that only in the root or in a cgroup without processes, so they move to DIR/processes.
cgroup_delegate() {
	local dir=$1 controllers pids pid
	read -ra controllers <"$dir/cgroup.controllers"
	if [[ -e $dir/cgroup.type ]]; then
		mkdir -p "$dir/processes"
		for _ in {1..10}; do # a process may fork while the others are moved
			mapfile -t pids <"$dir/cgroup.procs"
			((${#pids[@]})) || break
			for pid in "${pids[@]}"; do
				echo "$pid" 2>/dev/null >"$dir/processes/cgroup.procs" || true
			done
		done
	fi
	echo "${controllers[*]/#/+}" >"$dir/cgroup.subtree_control"
}

# cgroup_thaw DIR...: a task frozen by cgroup v1 ignores SIGKILL, so thaw before killing.
cgroup_thaw() {
	find "$@" -name freezer.state -exec sh -c 'for f; do echo THAWED >"$f"; done' _ {} + \
		2>/dev/null || true
}

# cgroup_remove DIR...: ends the processes in these cgroups and below, and removes them all.
cgroup_remove() {
	for _ in {1..100}; do
		find "$@" -depth -type d -delete 2>/dev/null || true
		[[ $(ls -d "$@" 2>/dev/null) ]] || return 0
		cgroup_thaw "$@"
		# Processes of other PID namespaces are listed as 0.
		find "$@" -name cgroup.procs -exec cat {} + 2>/dev/null | grep -vx 0 |
			xargs -r kill -KILL 2>/dev/null || true
		sleep 0.1
	done
	echo "could not remove the cgroups $*" >&2
	return 1
}
