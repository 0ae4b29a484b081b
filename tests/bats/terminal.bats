#!/usr/bin/env bats
# Terminals: handed over a console socket, or relayed to the caller's own.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

# The console's output, without the carriage returns that a terminal adds.
console_output() {
	finish "$PEER"
	output=$(tr -d '\r' <"$WORK/console.out")
}

# run_on_console SCRIPT [FILTER]
run_on_console() {
	set_script "$1" ".process.terminal = true | ${2:-.}"
	start_peer console
	start_container --console-socket "$WORK/console.sock"
	console_output
}

# bats test_tags=vm
@test "the console socket receives the terminal that is the program's stdio" {
	run_on_console 'for fd in 0 1 2; do readlink /proc/$$/fd/$fd; done; echo controlling >/dev/tty'
	assert_prints /dev/pts/0 /dev/pts/0 /dev/pts/0 controlling
}

@test "/dev/console is the container's terminal" {
	run_on_console 'echo hello >/dev/console'
	assert_prints hello
}

@test "the terminal belongs to the container's user" {
	run_on_console 'stat -c %u "$(tty)"' 'user(1000; 1000)'
	assert_prints 1000
}

@test "a terminal works in a user namespace" {
	chown -R 100000:100000 "$ROOTFS"
	run_on_console 'stat -c %u "$(tty)"' 'user_namespace(100000) | user(7; 7)'
	assert_prints 7
}

@test "consoleSize sets the terminal's size" {
	run_on_console 'stty size' '.process.consoleSize = {height: 31, width: 97}'
	assert_prints "31 97"
}

@test "the terminal arrives during create, and what is typed there reaches the program" {
	echo typed >input
	set_script 'read -r line; echo "read $line"' '.process.terminal = true'
	start_peer console input
	create_container --console-socket "$WORK/console.sock"
	wait_for file_has "$WORK/console.out" typed
	runtime start "$ID"
	console_output
	assert_prints typed "read typed"
}

@test "without a terminal the program leads a session that has none" {
	run_script 'cut -d" " -f6,7 /proc/1/stat; test ! -t 0; test ! -e /dev/console'
	assert_prints "1 0"
}

@test "a detached terminal needs a console socket" {
	configure '.process.terminal = true'
	assert_refused console
}

@test "a console socket needs a terminal" {
	start_peer console
	run create_container --console-socket "$WORK/console.sock"
	assert_failure console
	assert_nothing_left
}

@test "a console socket that nobody listens on is named" {
	configure '.process.terminal = true'
	run create_container --console-socket "$WORK/nobody.sock"
	assert_failure nobody.sock
	assert_nothing_left
}

@test "exec --tty sends a terminal to the console socket" {
	start_container
	start_peer console
	detached exec --tty --detach --user 1000 --console-socket "$WORK/console.sock" "$ID" \
		sh -c 'stat -c "%n %u" "$(tty)" >/dev/tty'
	console_output
	assert_prints "/dev/pts/0 1000"
}

@test "a process file asks for a terminal and its size without --tty" {
	start_container
	start_peer console
	write_process '.terminal = true | .consoleSize = {height: 12, width: 34} | .args = ["stty", "size"]'
	detached exec --process process.json --detach --console-socket "$WORK/console.sock" "$ID"
	console_output
	assert_prints "12 34"
}

@test "exec has no terminal unless asked, even if init has one" {
	configure '.process.terminal = true'
	start_peer console
	start_container --console-socket "$WORK/console.sock"
	run runtime exec "$ID" tty </dev/null
	assert_failure "not a tty"
}

@test "run relays the caller's terminal, returns the status and restores the settings" {
	set_script 'echo ready; read -r line; echo "read $line on $(tty)"; exit 9' '.process.terminal = true'
	in_terminal "stty -g >before; rt run $ID; code=\$?; stty -g >after; exit \$code"
	wait_for file_has "$OUT" ready
	printf 'hello\r' >"$KEYS"
	finish "$TERMINAL"
	assert_exit 9
	assert_contains "$(<"$OUT")" "read hello on /dev/pts/0"
	cmp before after
}

@test "run loses none of what a terminal printed just before the end" {
	set_script 'seq 20000' '.process.terminal = true'
	in_terminal "rt run $ID"
	finish "$TERMINAL"
	tr -d '\r' <"$OUT" | cmp - <(seq 20000)
}

@test "the container's terminal follows the size of the caller's" {
	set_script 'while :; do stty size; usleep 50000; done' '.process.terminal = true'
	in_terminal "tty >outer; stty rows 20 cols 60; rt run $ID"
	wait_for file_has "$OUT" "20 60"
	stty -F "$(<outer)" rows 45 cols 123
	wait_for file_has "$OUT" "45 123"
}

@test "Ctrl-C interrupts the program of exec -t" {
	start_container
	in_terminal "rt exec -t $ID sh -c 'echo ready; exec sleep 1000'"
	wait_for file_has "$OUT" ready
	printf '\3' >"$KEYS"
	finish "$TERMINAL"
	assert_exit 130
	assert_status running
}
