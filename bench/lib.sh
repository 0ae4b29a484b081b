# shellcheck shell=bash
# What the benchmarks of plain containers share: a work directory, bundles, and the peers.
#
#   MICROVM=1   also time agentbox-vm, which needs KVM and `make guest-kernel install`
here=$(dirname "$(realpath "$0")")
lab=$here/../tests/lab
through=() # a command that the runtimes are started through

# prepare BUILD_DIRECTORY WORK_DIRECTORY: sets `work`, and `runtimes` to a list of NAME=PATH.
prepare() {
	local peers=${XDG_CACHE_HOME:-$HOME/.cache}/agentbox/peers
	work=$2
	# Everything is in memory, so that no disk, and in the lab VM no file server, is being timed.
	mount --mkdir -t tmpfs -o mode=755 tmpfs "$work"
	mkdir "$work"/{bin,etc,peers,true,sleep}
	mount -t tmpfs tmpfs "$work/bin"
	install "$1/agentbox" "$1/bench/measure" "$work/bin"
	[[ ! -d $peers ]] || mount --bind "$peers" "$work/peers" # where any user can reach them
	"$lab/rootfs.sh" busybox "$work/rootfs"
	touch "$work"/etc/{resolv.conf,hostname,hosts}
	"$work/bin/agentbox" spec --bundle "$work"
	make_bundle true . /bin/true
	make_bundle sleep . /bin/sleep 3600

	# conda-forge's crun has no cgroup v2 support.
	# shellcheck disable=SC2034 # for the benchmarks
	runtimes=("agentbox=$work/bin/agentbox")
	add_peer runtimes "$work/peers/bin/crun"
	add_peer runtimes /usr/bin/crun
	add_peer runtimes "$(PATH=$work/peers/bin:$PATH command -v runc)"
	ln -s agentbox "$work/bin/agentbox-vm"
	[[ ! ${MICROVM:-} ]] || runtimes+=("microvm=$work/bin/agentbox-vm")
}

# make_bundle NAME JQ_FILTER COMMAND...: what Docker would send, changed by the filter.
make_bundle() {
	jq -f "$here/docker-like.jq" --arg work "$work" --slurpfile profile "${PROFILE:-/dev/null}" \
		"$work/config.json" --args -- "${@:3}" |
		jq -c --arg work "$work" "$2" >"$work/$1/config.json"
}

# add_peer LIST PATH [FLAG...]: if it is installed, and can run here.
add_peer() {
	local -n list=$1
	local name error
	[[ -x $2 ]] || return 0
	name=${2##*/}-$("$2" --version | awk 'NR == 1 { sub(/[~+].*/, "", $3); print $3 }')
	if error=$("${through[@]}" timeout 60 "${@:2}" --root "$work/probe" \
		run --bundle "$work/true" "$name" 2>&1 </dev/null); then
		list+=("$name=$2")
	else
		echo "Left out: $name: ${error%%$'\n'*}" >&2
	fi
}

# sample SAMPLES SCENARIOS NAME=PATH...: runs measure.
# Its errors go through a pipe, which is what an engine would give the container.
sample() {
	"${through[@]}" "$work/bin/measure" "$1" "$work" "${@:2}" </dev/null 2> >(cat >&2)
}

# command_as NAME COMMAND...: prints the NAME=PATH that has measure time COMMAND.
command_as() {
	printf '%s\n' "${@:2}" >"$work/$1.command"
	echo "$1=@$work/$1.command"
}

# label TEXT: renames the scenario of each sample. & stands for its old name.
label() { sed "s/^[^ ]*/$1/"; }
