#!/usr/bin/env bats
# Standard streams, inherited descriptors, and the sockets that a supervisor offers.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# Its own descriptor of the directory is the last that ls shows.
LIST_DESCRIPTORS='exec ls /proc/self/fd'

@test "stdout and stderr stay apart" {
	set_script 'echo out; echo err >&2'
	run --separate-stderr runtime run "$ID"
	assert_prints out
	assert_equal "${stderr:-}" err
}

@test "binary data passes through pipes unchanged, to its end" {
	head -c 4M /dev/urandom >data
	set_script cat
	runtime run "$ID" < <(cat data) | cmp - data
}

@test "files serve as stdin and stdout, and appending appends" {
	echo first >result
	echo second >input
	set_script cat
	runtime run "$ID" <input >>result
	assert_equal "$(<result)" $'first\nsecond'
}

@test "an empty stdin gives end of file at once" {
	run_script 'wc -c'
	assert_prints 0
}

@test "run ends with its program although stdin stays open" {
	mkfifo input
	set_script 'echo done'
	run runtime run "$ID" <>input
	assert_prints "done"
}

@test "a created container holds the very descriptors that create was given" {
	echo hello >input
	set_script 'cat; echo oops >&2'
	runtime create --pid-file pid "$ID" <input >out 2>err
	test "/proc/$(container_pid)/fd/1" -ef out
	runtime start "$ID"
	wait_for has_status stopped
	assert_equal "$(<out) $(<err)" "hello oops"
}

@test "the reader of a detached container's pipe sees its end when the program exits" {
	set_script 'echo bye'
	run runtime run --detach "$ID"
	assert_prints bye
}

@test "a user who is not root can reopen its pipes through /dev" {
	set_script 'cat /dev/stdin >/dev/stdout; echo err >/dev/stderr' 'user(1000; 1000)'
	assert_equal "$(echo in | runtime run "$ID" 2>&1 | sort)" $'err\nin'
}

@test "exec passes binary data and end of file" {
	head -c 1M /dev/urandom >data
	start_container
	runtime exec "$ID" cat < <(cat data) | cmp - data
}

@test "no other descriptor reaches the container" {
	set_script "$LIST_DESCRIPTORS"
	run bash -c '"$@" 3<config.json 9<.' _ "${RUNTIME[@]}" --log "$WORK/log" run "$ID"
	assert_prints 0 1 2 3
}

@test "--preserve-fds passes that many descriptors to run, and no more" {
	echo three >three
	echo four >four
	set_script "cat <&3; cat <&4; $LIST_DESCRIPTORS"
	run bash -c '"$@" 3<three 4<four 5<. 6<.' _ "${RUNTIME[@]}" run --preserve-fds 2 "$ID"
	assert_prints three four 0 1 2 3 4 5
}

@test "--preserve-fds works with create and with exec" {
	set_script 'echo from init >&3; exec sleep 1000'
	"${RUNTIME[@]}" create --preserve-fds 1 "$ID" </dev/null >"$OUT" 2>&1 3>init
	runtime start "$ID"
	wait_for file_has init "from init"
	"${RUNTIME[@]}" exec --preserve-fds 1 "$ID" sh -c 'echo from exec >&3' 3>exec.out
	assert_equal "$(<exec.out)" "from exec"
}

@test "socket activation passes LISTEN_FDS descriptors, before the preserved ones" {
	echo activated >three
	echo preserved >four
	set_script 'echo "$LISTEN_FDS $LISTEN_PID"; cat <&3; cat <&4'
	run bash -c 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<three 4<four' _ "${RUNTIME[@]}" run --preserve-fds 1 "$ID"
	assert_prints "1 1" activated preserved
}

@test "LISTEN_FDS meant for another process is ignored" {
	set_script 'echo "${LISTEN_FDS:-unset}";'"$LIST_DESCRIPTORS"
	run bash -c 'LISTEN_FDS=1 LISTEN_PID=1 exec "$@" 3<config.json' _ "${RUNTIME[@]}" run "$ID"
	assert_prints unset 0 1 2 3
}

@test "--pidfd-socket receives a pidfd of init" {
	start_peer pidfd
	create_container --pidfd-socket "$WORK/pidfd.sock"
	finish "$PEER"
	assert_equal "$(<"$WORK/pidfd.out")" "$(container_pid)"
}

@test "exec --pidfd-socket receives a pidfd of the new process" {
	start_container
	start_peer pidfd
	detached exec --detach --pid-file exec.pid --pidfd-socket "$WORK/pidfd.sock" "$ID" sleep 1000
	finish "$PEER"
	assert_equal "$(<"$WORK/pidfd.out")" "$(<exec.pid)"
}

# bats test_tags=unlike-runc
@test "a --pidfd-socket that nobody listens on is named" {
	run create_container --pidfd-socket "$WORK/nobody.sock"
	assert_failure nobody.sock
	assert_nothing_left
}

notify_when_ready() {
	install_support probe
	start_peer notify
	set_script 'probe notify READY=1; exec sleep 1000'
	export NOTIFY_SOCKET=$WORK/notify.sock
}

@test "run --detach relays READY=1 to NOTIFY_SOCKET, and names init as the main process" {
	notify_when_ready
	start_container
	wait_for file_has "$WORK/notify.out" READY=1
	wait_for file_has "$WORK/notify.out" "MAINPID=$(container_pid)"
}

@test "start relays READY=1 to NOTIFY_SOCKET" {
	notify_when_ready
	create_container
	runtime start "$ID"
	wait_for file_has "$WORK/notify.out" READY=1
}

@test "run in the foreground relays READY=1 to NOTIFY_SOCKET" {
	notify_when_ready
	background "${RUNTIME[@]}" run "$ID" </dev/null
	wait_for file_has "$WORK/notify.out" READY=1
}
