#!/usr/bin/env bats
# The six kinds of hook.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

KINDS=(prestart createRuntime createContainer startContainer poststart poststop)

# $LOG is the same directory on the host and in the container.
setup() {
	setup_bundle
	LOG=$WORK/log
	mkdir "$LOG"
	configure "bind(\"$LOG\"; \"$LOG\")"
}

# add_hook KIND SCRIPT
add_hook() {
	configure 'hook($kind; $text)' --arg kind "$1" --arg text "$2"
}

# add_each_hook SCRIPT: as a hook of every kind, with the kind in $kind.
add_each_hook() {
	configure 'reduce ($kinds | split(" ")[]) as $kind (.; hook($kind; "kind=\($kind); \($text)"))' \
		--arg kinds "${KINDS[*]}" --arg text "$1"
}

order() {
	xargs <"$LOG/order"
}

# bats test_tags=vm,unlike-runc
@test "hooks run in the spec's order, each within its verb" {
	add_each_hook "echo \$kind >>$LOG/order"
	create_container
	assert_equal "$(order)" "${KINDS[*]:0:3}"
	runtime start "$ID"
	assert_equal "$(order)" "${KINDS[*]:0:5}"
	runtime delete --force "$ID"
	runtime delete --force "$ID"
	assert_equal "$(order)" "${KINDS[*]}"
}

# bats test_tags=unlike-runc
@test "run runs all six, and startContainer before the program" {
	add_each_hook "echo \$kind >>$LOG/order"
	run_script "head -n4 $LOG/order"
	assert_prints "${KINDS[@]:0:4}"
	assert_equal "$(order)" "${KINDS[*]}"
}

@test "hooks of one kind run in the order listed" {
	for n in 1 2 3; do
		add_hook createRuntime "echo $n >>$LOG/order"
	done
	create_container
	assert_equal "$(order)" "1 2 3"
}

@test "each hook reads the container's state on stdin" {
	add_each_hook "cat >$LOG/\$kind"
	configure '.annotations = {key: "value"}'
	start_container
	wait_for test -s "$LOG/startContainer"
	runtime delete --force "$ID"
	states=$(cd "$LOG" && cat "${KINDS[@]}")
	assert_json "$states" 'length == 6 and all(.id == $id and .bundle == $bundle and .annotations.key == "value"
		and (.ociVersion | startswith("1.")))' --slurp --arg id "$ID" --arg bundle "$BUNDLE"
	assert_json "$states" '[.[0, 1, 4].pid] | unique == [$pid]' --slurp --argjson pid "$(container_pid)"
}

# bats test_tags=unlike-runc
@test "each hook sees the status of its moment" {
	add_each_hook "cat >>$LOG/states"
	start_container
	runtime delete --force "$ID"
	assert_equal "$(jq -r .status "$LOG/states" | xargs)" "creating creating creating created running stopped"
}

@test "createContainer and startContainer run in the container's namespaces, the others in the runtime's" {
	add_each_hook "stat -Lc %i /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/uts /proc/self/ns/pid >$LOG/\$kind"
	start_container
	wait_for test -s "$LOG/startContainer"
	container=$(stat -Lc %i "/proc/$(container_pid)"/ns/{net,mnt,uts,pid})
	runtime delete --force "$ID"
	for kind in createContainer startContainer; do
		assert_equal "$(<"$LOG/$kind")" "$container"
	done
	for kind in prestart createRuntime poststart poststop; do
		assert_equal "$(<"$LOG/$kind")" "$(stat -Lc %i /proc/self/ns/{net,mnt,uts,pid})"
	done
}

@test "createContainer comes from the host and can add to the mounts; startContainer comes from the root" {
	printf '#!/bin/sh\necho from the root >/scratch/second\n' >"$ROOTFS/bin/only-inside"
	chmod +x "$ROOTFS/bin/only-inside"
	add_hook createContainer "echo from the host >$ROOTFS/scratch/first"
	run_script 'cat /scratch/*' 'tmpfs("/scratch"; []) | .hooks.startContainer = [{path: "/bin/only-inside"}]'
	assert_prints "from the host" "from the root"
}

@test "createContainer can write to a root that then becomes read-only" {
	add_hook createContainer "echo hooked >$ROOTFS/file"
	run_script 'cat /file' '.root.readonly = true'
	assert_prints hooked
}

@test "a prestart hook configures the network through the pid, as Docker's does" {
	add_hook prestart "PATH=$PATH; nsenter -n -t \$(jq .pid) ip address add 192.0.2.9/32 dev lo"
	run_script 'ip -o address | grep -o "192[0-9.]*"'
	assert_prints 192.0.2.9
}

@test "a hook gets its args and env, and nothing of the caller's" {
	set_script true '.hooks.createRuntime = [{path: "/bin/sh", env: ["A=1", "B=two words"],
		args: ["chosen-name", "-c", "cat /proc/$$/environ >\($log)/env; head -c11 /proc/$$/cmdline >\($log)/name"]}]' --arg log "$LOG"
	SECRET=host runtime run "$ID"
	assert_equal "$(tr '\0' , <"$LOG/env")" "A=1,B=two words,"
	assert_equal "$(<"$LOG/name")" chosen-name
}

@test "what a hook prints stays out of the container's output" {
	add_each_hook 'echo noise; echo noise >&2'
	run_script 'echo signal'
	assert_prints signal
}

@test "a hook may ignore a large state and print a lot" {
	add_hook createRuntime 'head -c 1000000 /dev/zero'
	run_script 'echo ran' '.annotations.large = "x" * 300000'
	assert_prints ran
}

@test "a failing hook fails create with its message, and later ones do not run" {
	cp config.json plain.json
	for kind in prestart createRuntime createContainer; do
		cp plain.json config.json
		add_hook "$kind" 'echo no luck >&2; exit 3'
		add_hook "$kind" "touch $LOG/later"
		assert_refused "$kind" "no luck"
		test ! -e "$LOG/later"
	done
}

@test "poststop runs after a hook has failed create" {
	add_hook createRuntime false
	add_hook poststop "touch $LOG/cleaned"
	assert_refused createRuntime
	test -e "$LOG/cleaned"
}

@test "a failing startContainer hook keeps the program from running" {
	add_hook startContainer false
	run_script 'touch /ran'
	assert_failure startContainer
	test ! -e "$ROOTFS/ran"
	assert_nothing_left
}

# bats test_tags=unlike-runc
@test "a failing poststart hook fails start and stops the container" {
	add_hook poststart false
	create_container
	run runtime start "$ID"
	assert_failure poststart
	wait_for has_exited "$(container_pid)"
	runtime delete --force "$ID"
	assert_nothing_left
}

# bats test_tags=unlike-runc
@test "a failing poststop hook is a warning, and later ones still run" {
	add_hook poststop false
	add_hook poststop "touch $LOG/later"
	create_container
	run runtime delete "$ID"
	assert_success
	assert_contains "$output" poststop
	test -e "$LOG/later"
	assert_nothing_left
}

@test "a hook that outlasts its timeout is killed, and fails create" {
	add_hook createRuntime "echo \$\$ >$LOG/pid; exec sleep 1000"
	configure '.hooks.createRuntime[0].timeout = 1'
	assert_refused createRuntime
	has_exited "$(<"$LOG/pid")"
}

@test "a timeout applies inside the container too" {
	add_hook startContainer 'exec sleep 1000'
	run_script true '.hooks.startContainer[0].timeout = 1'
	assert_failure startContainer
	assert_nothing_left
}

@test "a missing hook program is named" {
	configure '.hooks.prestart = [{path: "/no/such/hook"}]'
	assert_refused /no/such/hook
}

@test "exec runs no hooks" {
	add_each_hook "echo \$kind >>$LOG/order"
	start_container
	wait_for file_has "$LOG/order" startContainer
	before=$(order)
	runtime exec "$ID" true
	assert_equal "$(order)" "$before"
}
