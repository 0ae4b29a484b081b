#!/usr/bin/env bats
# An ordinary user runs containers with no engine, and the runtime runs inside its own container.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# shellcheck disable=SC2034 # the helpers read the variables
# bats file_tags=unlike-runc

load helpers

TESTER=4321

# The user "tester" exists only in the view of /etc that each command in AS_TESTER gets. The
# command starts in the cgroup $TESTER_CGROUP, if that is set.
setup() {
	setup_bundle
	mkdir "$WORK/etc" "$WORK/run"
	echo "tester:x:$TESTER:$TESTER::/:/bin/sh" | cat /etc/passwd - >"$WORK/etc/passwd"
	touch "$WORK"/etc/sub{u,g}id
	AS_TESTER=(unshare --mount sh -ec '[ -z "$TESTER_CGROUP" ] || echo $$ >"$TESTER_CGROUP/cgroup.procs"
		mount -t overlay -o "lowerdir=$0:/etc" overlay /etc; exec "$@"' "$WORK/etc"
		setpriv --reuid "$TESTER" --regid "$TESTER" --clear-groups env XDG_RUNTIME_DIR="$WORK/run")
	STATE=$WORK/run/agentbox
	RUNTIME=("${AS_TESTER[@]}" "$AGENTBOX" --root "$STATE")
	mv config.json "$WORK/config-for-root.json"
	chown -R "$TESTER:$TESTER" "$BUNDLE" "$WORK/run"
	runtime spec --rootless
	configure '.process.terminal = false | .process.args = ["sleep", "1000"]'
}

teardown() {
	teardown_bundle
	[[ ! ${TESTER_CGROUP:-} ]] || rmdir "$TESTER_CGROUP" "${TESTER_CGROUP%/*}"
}

SUBORDINATE_IDS='.linux["uidMappings", "gidMappings"] += [{containerID: 1, hostID: 200000, size: 65536}]'

grant_subordinate_ids() {
	echo tester:200000:65536 | tee "$WORK/etc/subuid" >"$WORK/etc/subgid"
}

# As systemd does for a user: a tree of their own, with their processes in a leaf of it.
delegate_cgroup() {
	local tree=/sys/fs/cgroup/tester-$$
	echo +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "$tree/session"
	chown -R "$TESTER" "$tree"
	export TESTER_CGROUP=$tree/session
	CGROUP=/tester-$$/$ID
}

# bats test_tags=vm
@test "the config of spec --rootless runs, as root inside and as the user outside" {
	run_script 'id -u; hostname; touch /made; grep Seccomp: /proc/self/status' '.root.readonly = false'
	assert_prints 0 agentbox $'Seccomp:\t2'
	assert_equal "$(stat -c %u:%g "$ROOTFS/made")" "$TESTER:$TESTER"
	assert_nothing_left
}

@test "its root, /sys and masks are as closed as root's" {
	run_script 'awk "\$5 ~ /^\/(sys.*)?\$/ { print substr(\$6, 1, 2) }" /proc/self/mountinfo | uniq
		wc -c </proc/keys'
	assert_prints ro 0
}

@test "the user creates, starts, enters, kills and deletes a container" {
	create_container
	assert_status created
	runtime start "$ID"
	run inside 'id -u; hostname; cat /proc/1/comm'
	assert_prints 0 agentbox sleep
	assert_json "$(runtime list --format json)" '.[0].owner == "tester"'
	runtime kill "$ID" KILL
	wait_for has_status stopped
	runtime delete "$ID"
	assert_nothing_left
}

@test "the state is in XDG_RUNTIME_DIR by default" {
	RUNTIME=("${AS_TESTER[@]}" "$AGENTBOX")
	start_container
	test -e "$WORK/run/agentbox/$ID/state.json"
}

# on_terminal ARGUMENT...: run a verb on a terminal at which nothing is typed.
on_terminal() {
	[[ -p $WORK/keys ]] || mkfifo "$WORK/keys"
	SHELL=/bin/bash run script -qec "${RUNTIME[*]@Q} ${*@Q}" /dev/null <>"$WORK/keys"
}

@test "run and exec have terminals" {
	set_script 'tty' '.process.terminal = true'
	on_terminal run "$ID"
	assert_prints $'/dev/pts/0\r'
	configure '.process.terminal = false | .process.args = ["sleep", "1000"]'
	start_container
	on_terminal exec --tty "$ID" tty
	assert_prints $'/dev/pts/0\r'
}

@test "a second container joins the namespaces of the first" {
	configure 'namespace("network")'
	start_container
	set_script 'cat /proc/1/comm; readlink /proc/self/ns/net' 'del(.linux["uidMappings", "gidMappings"])
		| namespace("user"; $ns + "user") | namespace("pid"; $ns + "pid") | namespace("network"; $ns + "net")' \
		--arg ns "/proc/$(container_pid)/ns/"
	run runtime --log /dev/null run second </dev/null
	assert_prints sleep "$(readlink "/proc/$(container_pid)/ns/net")"
}

@test "a config without a user namespace is refused, with the way out" {
	cp "$WORK/config-for-root.json" config.json
	assert_refused 'user namespace' 'spec --rootless'
}

@test "without subordinate ids, other users and wider mappings are refused" {
	configure 'user(1000; 1000)'
	assert_refused process.user.uid uidMappings
	configure "$SUBORDINATE_IDS"
	assert_refused uidMappings newuidmap
	echo tester:200000:65536 >"$WORK/etc/subuid"
	assert_refused gidMappings newgidmap
}

@test "with subordinate ids, init and exec run as other users" {
	grant_subordinate_ids
	configure "$SUBORDINATE_IDS"' | user(1000; 1000) | .process.user.additionalGids = [5]'
	start_container
	assert_equal "$(ps -o uid=,gid= "$(container_pid)" | xargs)" '200999 200999'
	run inside 'id -u; id -G'
	assert_prints 1000 '1000 5'
	run runtime exec --user 7:8 "$ID" id -u
	assert_prints 7
	runtime delete --force "$ID"
	assert_nothing_left
}

@test "without a cgroup, limits and pause are refused by name" {
	cp config.json original.json
	for limit in memory.limit pids.limit cpu.quota; do
		cp original.json config.json
		configure ".linux.resources.$limit = 50000000"
		assert_refused "linux.resources.$limit" cgroup
	done
	cp original.json config.json
	start_container
	run runtime update --pids-limit 5 "$ID"
	assert_failure pids.limit cgroup
	run runtime pause "$ID"
	assert_failure cgroup
}

# bats test_tags=vm
@test "with a delegated cgroup, limits, exec, update and pause work" {
	require_cgroup_v2
	delegate_cgroup
	configure '.linux.resources = {memory: {limit: 33554432}, pids: {limit: 20}}'
	start_container
	assert_cgroup memory.max 33554432 pids.max 20
	run inside 'cat /proc/self/cgroup /sys/fs/cgroup/pids.max'
	assert_prints 0::/ 20
	runtime update --pids-limit 1 "$ID"
	assert_cgroup pids.max 1
	runtime pause "$ID"
	assert_status paused
	runtime delete --force "$ID"
	assert_nothing_left
}

# nest FILTER: the present config, edited, becomes the bundle /inner of a container that has the
# runtime as /agentbox and that root starts.
nest() {
	configure "$1"
	mkdir -p "$ROOTFS"/inner/rootfs/{dev,proc,sys} "$ROOTFS/usr"
	cp -a "$ROOTFS/bin" "$ROOTFS/inner/rootfs/"
	cp config.json "$ROOTFS/inner/"
	cp "$WORK/config-for-root.json" config.json
	RUNTIME=("$AGENTBOX" --root "$STATE")
	# A runtime that is not linked statically needs this machine's libraries.
	ln -s usr/lib usr/lib64 "$ROOTFS/"
	configure 'bind($runtime; "/agentbox") | bind("/usr"; "/usr"; ["bind", "ro"]) | .process.cwd = "/inner"
		| tmpfs("/run"; ["mode=1777"]) | .process.env += ["XDG_RUNTIME_DIR=/run"]' --arg runtime "$AGENTBOX"
}

NESTED_LIFECYCLE='/agentbox create inner; /agentbox start inner
	/agentbox exec inner sh -c "id -u; hostname; cat /proc/1/comm"
	/agentbox delete --force inner; /agentbox list --quiet'

@test "a user with no capabilities runs a rootless container inside a container" {
	nest .
	run_script "$NESTED_LIFECYCLE" "user($TESTER; $TESTER)"
	assert_prints 0 agentbox sleep
	assert_nothing_left
}

@test "root of a user namespace runs a container inside its own" {
	nest '.linux["uidMappings", "gidMappings"][0].hostID = 0'
	run_script "$NESTED_LIFECYCLE" 'user_namespace($tester) | grant(["SYS_ADMIN", "SETUID", "SETGID", "SETFCAP"])' \
		--argjson tester "$TESTER"
	assert_prints 0 agentbox sleep
	assert_nothing_left
}

@test "rootless: the runtime runs from a sealed copy unless only root can write its file" {
	local owner mode sealed
	while read -r owner mode sealed; do
		install -o "$owner" -m "$mode" "$AGENTBOX" "$WORK/copy"
		RUNTIME=("${AS_TESTER[@]}" "$WORK/copy" --root "$STATE")
		create_container
		assert_matches "$(readlink "/proc/$(container_pid)/exe")" "$sealed"
		runtime delete --force "$ID"
	done <<-EOT
		0 755 /copy$
		0 757 ^/memfd:
		$TESTER 555 ^/memfd:
	EOT
}
