# What every engine suite loads. Run them as root under tests/lab/jail.sh or tests/lab/vm.sh, with
# AGENTBOX set to an installed runtime. A file starts its engine once, in setup_file.
#
# Each test has NAME, the name for its container, and WORK, a directory that the engine can see.
# shellcheck shell=bash disable=SC2034 # the tests read the variables

# shellcheck source=tests/bats/helpers.bash
source "${BASH_SOURCE[0]%/*}/../helpers.bash"

export LAB_SCRIPTS=${BASH_SOURCE[0]%/*}/../../lab
BUSYBOX=localhost/busybox:test
DEBIAN=localhost/debian:test
# A program that runs until SIGTERM, says when it is ready for it, and then exits with 3.
SERVICE=(sh -c 'trap "exit 3" TERM; touch /tmp/ready; while :; do sleep 1000 & wait; done')
# A program that needs 256 MiB at once.
HOG=(dd if=/dev/zero of=/dev/null bs=256M count=1)

# start_engine docker|podman|containerd|kubernetes
start_engine() {
	local other
	: "${AGENTBOX:?set it to the path of an installed runtime}"
	: "${AGENTBOX_LAB:?run this under tests/lab/jail.sh or tests/lab/vm.sh}"
	export ENGINE_NAME=$1 LAB
	LAB=$(mktemp -d /tmp/lab.XXXXXX)
	# Overlay layers cannot live on every file system.
	mount -t tmpfs -o mode=755 tmpfs "$LAB"
	cd "$LAB" || return
	engine start "$AGENTBOX"
	# With no other runtime within reach, a container that runs proves that ours was called.
	for other in /usr/{,local/}{bin,sbin}/{runc,crun}; do
		[[ ! -e $other || $other -ef $AGENTBOX ]] || engine enter mount --bind /dev/null "$other"
	done
}

load_debian() {
	local root
	root=$("$LAB_SCRIPTS/rootfs.sh" debian)
	engine load "$DEBIAN" "$root"
}

teardown_file() {
	[[ ${ENGINE_NAME:-} ]] || return 0
	cd /
	engine stop
	umount --lazy "$LAB"
	rmdir "$LAB"
}

setup() {
	NAME=box$BATS_TEST_NUMBER
	WORK=$LAB/$NAME
	mkdir -m 777 "$WORK" # rootless containers write here too
	cd "$WORK" || return
}

teardown() {
	remove_container >/dev/null 2>&1 || true
}

# The time limit turns a hang into a failure of one test.
engine() {
	timeout --foreground "${ENGINE_SECONDS:-300}" "$LAB_SCRIPTS/$ENGINE_NAME.sh" "$@" 3>&-
}

cli() {
	engine cli "$@"
}

# The scenarios speak Docker's command line through the next functions, which ctr.bash replaces.

# client VERB ARG...
client() {
	if [[ $1 == run ]]; then
		cli run --runtime=agentbox --name "$NAME" "${@:2}"
	else
		cli "$@"
	fi
}

# inspect FIELD
inspect() {
	cli inspect --format "{{.$1}}" "$NAME"
}

container_status() {
	inspect State.Status
}

container_pid() {
	inspect State.Pid
}

# Waits for the container to end, and prints its exit code.
exit_code() {
	cli wait "$NAME"
}

remove_container() {
	cli kill "$NAME"
	cli rm -f "$NAME"
}

# inside SCRIPT: run SCRIPT with sh -e in the test's container.
inside() {
	client exec "$NAME" sh -ec "$1"
}

# start_service [FLAG...]
start_service() {
	client run -d "$@" "$BUSYBOX" "${SERVICE[@]}"
	wait_for inside 'test -e /tmp/ready'
}

# prints TEXT COMMAND...: COMMAND succeeds and prints exactly TEXT.
prints() {
	local printed
	printed=$("${@:2}") && [[ $printed == "$1" ]]
}

# on_terminal COMMAND...: run COMMAND on a terminal of 31 rows and 97 columns, typing stdin.
on_terminal() (
	export NAME
	export -f engine cli client
	SHELL=/bin/bash script -qec "stty rows 31 cols 97; ${*@Q}" /dev/null
)

# cgroup_script V2_FILE V1_FILE: prints a script with which a container reads one of its limits.
cgroup_script() {
	echo "cd /sys/fs/cgroup; if [ -e cgroup.controllers ]; then cat $1; else cat $2; fi"
}

# assert_runtime_knows ID PID [GLOBAL FLAG...]: the runtime itself reports this running container.
assert_runtime_knows() {
	run engine enter "$AGENTBOX" "${@:3}" state "$1"
	assert_success
	assert_json "$output" ".status == \"running\" and .pid == $2"
}

# fetch URL: from the engine's network namespace.
fetch() {
	engine enter timeout 5 busybox wget -qO- "$1"
}
