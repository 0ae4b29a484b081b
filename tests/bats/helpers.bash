# What every file of the runtime suite loads. Run the suite as root under tests/lab/jail.sh or
# tests/lab/vm.sh, with AGENTBOX set to an installed runtime.
#
# Each test starts in a bundle of its own, with these variables:
#
#   ID       the container's id              WORK     a scratch directory
#   BUNDLE   the bundle                      STATE    the runtime's --root
#   ROOTFS   a writable busybox root         RUNTIME  the runtime's command line, as an array
#   CGROUP   linux.cgroupsPath               OUT      what a detached container printed
#
# A file that needs its own setup or teardown calls setup_bundle or teardown_bundle from it.
#
# Tests tagged `vm` also run in the lab VM. Those tagged `unlike-runc` cover deliberate
# differences; all others pass with runc 1.4 as AGENTBOX too.
# shellcheck shell=bash disable=SC2034 # the tests read the variables

bats_require_minimum_version 1.8.0

SUITE=${BASH_SOURCE[0]%/*}
# shellcheck source=tests/bats/assertions.bash
source "$SUITE/assertions.bash"
# shellcheck source=tests/bats/cgroups.bash
source "$SUITE/cgroups.bash"

setup() {
	setup_bundle
}

teardown() {
	teardown_bundle
}

setup_bundle() {
	: "${AGENTBOX:?set it to the path of an installed runtime}"
	WORK=$BATS_TEST_TMPDIR
	STATE=$WORK/state
	RUNTIME=("$AGENTBOX" --root "$STATE")
	BACKGROUND=()
	new_bundle box
}

teardown_bundle() {
	local entry failed=0
	# bats shows this only if the test has failed.
	[[ ${BATS_TEST_COMPLETED:-} || ! -f $OUT ]] || tail -v -c 2000 "$OUT"
	for entry in "$STATE"/*/; do
		[[ -d $entry ]] || continue
		entry=${entry%/}
		runtime delete --force "${entry##*/}" || failed=1
	done
	for entry in "${BACKGROUND[@]}"; do
		kill -KILL "$entry" 2>/dev/null || continue
		wait "$entry" 2>/dev/null || true
	done
	cd /
	while read -r entry; do
		umount --lazy "$entry"
	done < <(mounts_under "$WORK")
	return "$failed"
}

# once NAME COMMAND...: make $BATS_SUITE_TMPDIR/NAME, by running COMMAND with a path to create,
# unless an earlier test of this run did.
once() {
	local path=$BATS_SUITE_TMPDIR/$1
	[[ ! -e $path ]] || return 0
	"${@:2}" "$path.$$" >&2 || return
	mv -T "$path.$$" "$path"
}

make_root() {
	# The root of a user namespace has to reach its bundle too.
	chmod a+x "$BATS_RUN_TMPDIR"
	"$SUITE/../lab/rootfs.sh" busybox "$1"
}

# new_bundle NAME: make one more bundle and switch to it.
new_bundle() {
	local config
	once rootfs make_root
	mkdir "$WORK/$1"
	use_bundle "$1"
	cp -a "$BATS_SUITE_TMPDIR/rootfs" "$ROOTFS"
	IFS= read -rd '' config <"$SUITE/support/config.json" || true
	printf %s "${config/@CGROUP@/$CGROUP}" >config.json
}

# use_bundle NAME: point the variables and the working directory at that bundle.
use_bundle() {
	ID=$1-$$
	BUNDLE=$WORK/$1
	ROOTFS=$BUNDLE/rootfs
	CGROUP=/agentbox-test-$ID
	OUT=$BUNDLE/output
	cd "$BUNDLE" || return
}

# support NAME: print the path of support/NAME.c, compiled statically.
support() {
	once "$1" "${CC:-cc}" -static -D_GNU_SOURCE -Wall -Wextra -Werror "$SUITE/support/$1.c" -o || return
	echo "$BATS_SUITE_TMPDIR/$1"
}

# install_support NAME: put that program on the container's PATH.
install_support() {
	local program
	program=$(support "$1")
	cp "$program" "$ROOTFS/bin/"
}

# configure FILTER [JQ OPTION...]: edit config.json. FILTER may use support/config.jq.
configure() {
	local config
	config=$(jq -L "$SUITE/support" "${@:2}" "include \"config\"; $1" "$BUNDLE/config.json") || return
	printf '%s\n' "$config" >"$BUNDLE/config.json"
}

# set_script SCRIPT [FILTER [JQ OPTION...]]: the container runs SCRIPT with sh -e.
set_script() {
	configure "script(\$script) | ${2:-.}" --arg script "$1" "${@:3}"
}

# runtime ARGUMENT...: bats waits for whoever holds its descriptor 3, so that one is closed.
runtime() {
	"${RUNTIME[@]}" "$@" 3>&-
}

# run_script SCRIPT [FILTER [JQ OPTION...]]: run a container to its end; sets status and output.
run_script() {
	set_script "$@"
	run runtime run "$ID" </dev/null
}

# detached ARGUMENT...: for verbs that leave a process behind, which would hold the pipe of
# bats's `run` open. Output is appended to $OUT, and shown if the runtime fails.
detached() {
	local code=0
	runtime "$@" </dev/null >>"$OUT" 2>&1 || code=$?
	((code == 0)) || cat "$OUT"
	return "$code"
}

# create_container [FLAG...]
# shellcheck disable=SC2120 # the tests pass flags
create_container() {
	detached create --pid-file "$BUNDLE/pid" "$@" "$ID"
}

# start_container [FLAG...]: create and start. The default program sleeps until it is killed.
start_container() {
	detached run --detach --pid-file "$BUNDLE/pid" "$@" "$ID"
}

# The host's pid of the init that create_container or start_container made.
container_pid() {
	echo "$(<"$BUNDLE/pid")"
}

# inside SCRIPT: run SCRIPT with sh -e in the running container.
inside() {
	runtime exec "$ID" sh -ec "$1"
}

# background COMMAND...: start a program that teardown ends if need be. Its pid is in $!.
background() {
	"$@" <&0 3>&- &
	BACKGROUND+=("$!")
}

# start_peer ROLE [INPUT]: start support/peer.c, as process PEER. It listens on
# $WORK/ROLE.sock and prints to $WORK/ROLE.out.
start_peer() {
	local program
	program=$(support peer)
	background "$program" "$1" "$WORK/$1.sock" <"${2:-/dev/null}" >"$WORK/$1.out"
	PEER=$!
	wait_for test -S "$WORK/$1.sock"
}

# in_terminal COMMANDS: run shell commands in the background on a terminal of their own, with
# `rt` for the runtime. What is written to $KEYS is typed there; the screen is in $OUT.
in_terminal() {
	KEYS=$WORK/keys
	mkfifo "$KEYS"
	SHELL=/bin/bash background env --default-signal \
		script -qefc "rt() { ${RUNTIME[*]@Q} \"\$@\"; }; $1" /dev/null <>"$KEYS" >"$OUT"
	TERMINAL=$!
}

# finish PID: wait for a background program to end; sets status.
finish() {
	wait_for has_exited "$1"
	status=0
	wait "$1" || status=$?
}

# wait_for COMMAND...: poll until COMMAND succeeds.
wait_for() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-30}))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep "${POLL_SECONDS:-0.02}"
	done
}

# has_status created|running|paused|stopped
has_status() {
	[[ $(runtime state "$ID") =~ \"status\":\ *\"$1\" ]]
}

# write_process FILTER: save the config's process, edited, as process.json for exec.
write_process() {
	jq ".process | $1" "$BUNDLE/config.json" >"$BUNDLE/process.json"
}

# file_has FILE TEXT
file_has() {
	[[ -e $1 && $(<"$1") == *"$2"* ]]
}

# has_exited PID: it is gone, or a zombie.
has_exited() {
	[[ ! -e /proc/$1/root ]]
}

# mounts_under DIRECTORY: print the mount points there, the latest first.
mounts_under() {
	awk -v top="$1/" 'index($5 "/", top) == 1 { found[n++] = $5 }
		END { while (n--) print found[n] }' /proc/self/mountinfo
}

# capability_sets INHERITABLE PERMITTED EFFECTIVE BOUNDING AMBIENT: as /proc/PID/status shows them.
capability_sets() {
	printf 'Cap%s:\t%016x\n' Inh "$1" Prm "$2" Eff "$3" Bnd "$4" Amb "$5"
}
