#!/usr/bin/env bats
# `agentbox do` as a person uses it: from an interactive shell on a terminal.
# shellcheck disable=SC2016 # the quoted text is typed into that shell
# bats file_tags=unlike-runc

load 'do'

setup() {
	setup_sandbox
	mkfifo "$WORK/keys"
	# The SIGCONT of a hang-up cancels the stop that LeakSanitizer waits for at exit, and it spins.
	AS_USER+=(ASAN_OPTIONS=detect_leaks=0)
	background env --default-signal "${AS_USER[@]}" PATH="${AGENTBOX%/*}:/usr/bin:/bin" \
		script -qfc 'PS1="prompt> " bash --norc --noediting -i' /dev/null <>"$WORK/keys" >"$OUT"
	shows 'prompt> '
}

keys() {
	printf '%b' "$1" >"$WORK/keys"
}

# enter LINE: its text is echoed too, so a test waits for something that the line computes.
enter() {
	printf '%s\n' "$1" >"$WORK/keys"
}

shows() {
	wait_for file_has "$OUT" "$1"
}

@test "the command has a terminal of its own, and the caller's is restored" {
	enter 'stty erase ^H; before=$(stty -g)'
	enter 'agentbox do -- sh -c "echo \$((1+1))name:\$(tty) >/dev/tty; stty -a | grep -o erase.=..H; stty raw; exit 3"'
	shows '2name:/dev/pts/0'
	shows 'erase = ^H'
	wait_for nothing_is_sandboxed
	enter 'echo "status:$?:$([ "$(stty -g)" = "$before" ] && echo same)"'
	shows status:3:same
}

nothing_is_sandboxed() {
	[[ -z $(pgrep --uid "$TESTER" agentbox) ]]
}

@test "Ctrl-C reaches the handler, or else ends the command" {
	enter 'agentbox do -- sh -c "trap \"echo caught:\$((1+1)); exec cat\" INT; echo up:\$((1+1)); read x"; echo status:$?'
	shows up:2
	keys '\003'
	shows caught:2
	wait_for pgrep --uid "$TESTER" --exact cat
	keys '\003'
	shows status:130
}

is_stopped() {
	pgrep --uid "$TESTER" --runstates T --exact "$1" >/dev/null
}

@test "Ctrl-Z stops the command and gives the shell back, and fg goes on" {
	enter 'agentbox do -- sed "s/^/got:/"'
	wait_for pgrep --uid "$TESTER" --exact sed
	keys '\032'
	shows Stopped
	is_stopped sed
	enter 'echo shell:$((1+1))'
	shows shell:2
	enter fg
	enter line
	shows got:line
}

# In a microVM, init is started just so: on a terminal, with no socket to agentbox.
@test "where Ctrl-Z cannot stop the command, init says so" {
	local init=${AGENTBOX%/bin/*}/libexec/agentbox/agentbox-init
	enter "set +m; $init - sh -c 'kill -TSTP 0; echo on:\$((1+1))'"
	shows on:2
	shows 'with --vm, Ctrl-Z cannot stop a command'
}

@test "a change of size reaches the command" {
	enter 'stty rows 30 cols 90; agentbox do -- sh -c "trap \"stty size\" WINCH; stty size; while :; do sleep 0.05; done"'
	shows '30 90'
	stty -F "/proc/$(pgrep --uid "$TESTER" --exact bash)/fd/0" rows 40 cols 100
	shows '40 100'
}

@test "a shell inside has job control" {
	enter 'agentbox do -- env PS1=in$((1+1)) bash --norc -i'
	shows in2
	enter 'sleep 1000'
	wait_for pgrep --uid "$TESTER" --exact sleep
	keys '\032'
	shows Stopped
	enter 'echo pid:$$'
	shows pid:2
}

@test "in a pipeline the streams stay apart, and the keyboard goes to whoever reads it" {
	enter 'agentbox do -- sh -c "echo up:\$((1+1)) >&2; exec sleep 1000" | sed -u "s/^/beside:/;q" /dev/tty'
	shows up:2
	enter first
	shows beside:first
	keys '\003'
	wait_for nothing_is_sandboxed
	enter 'echo piped | agentbox do -- sh -c "cat; read -r x </dev/tty; echo \$x" | tr "a-z\n" A-Z_'
	wait_for pgrep --uid "$TESTER" agentbox-init
	enter typed
	shows PIPED_TYPED_
}

@test "in the background it runs on, and stops only when it reads" {
	enter 'agentbox do -- sh -c "echo ran:\$((1+1)); read -r x; echo got:\$x" &'
	shows ran:2
	wait_for is_stopped agentbox
	enter fg
	enter line
	shows got:line
}
