#!/usr/bin/env bats
# What a container does whatever isolates it. This file runs twice: with the rest of the suite, and
# with AGENTBOX set to agentbox-vm. Each test checks several things, as a microVM in the lab is slow.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

load helpers

@test "the program is process 1, as the configured user, with its settings" {
	run_script 'echo $$ "$(hostname)" "$PWD" "$GREETING"; id -u; id -G; umask; ulimit -n
		cat /proc/sys/net/ipv4/ip_unprivileged_port_start /proc/sys/kernel/msgmax
		grep -E "^(CapBnd|NoNewPrivs)" /proc/self/status; ls /proc/1/fd; mkdir /tmp/x 2>&1 || exit 7' '
		user(1000; 100) | grant(["KILL"]) | seccomp([{names: ["mkdir", "mkdirat"], action: "SCMP_ACT_ERRNO", errnoRet: 28}])
		| .process += {cwd: "/made/here", env: (.process.env + ["GREETING=grüß"]),
			rlimits: [{type: "RLIMIT_NOFILE", soft: 77, hard: 99}]}
		| .process.user += {additionalGids: [5, 6], umask: 23}
		| .linux.sysctl = {"net.ipv4.ip_unprivileged_port_start": "81", "kernel.msgmax": "4321"}'
	assert_exit 7
	assert_equal "$output" "1 box /made/here grüß
1000
100 5 6
0027
77
81
4321
CapBnd:	0000000000000020
NoNewPrivs:	1
0
1
2
mkdir: can't create directory '/tmp/x': No space left on device"
	assert_nothing_left
}

@test "a missing or unexecutable program fails create in the words that engines know" {
	configure '.process.args = ["absent"]'
	assert_refused 'exec: "absent": executable file not found in $PATH'
	configure '.process.args = ["/etc/passwd"]'
	assert_refused 'exec: "/etc/passwd": permission denied'
}

@test "every signal that can be caught reaches the program, and SIGTERM can end it" {
	local number
	set_script 'for n in $(seq 64); do
			case $n in 9 | 15 | 17 | 19 | 32 | 33 | 34) ;; *) trap "echo got $n." $n ;; esac
		done
		trap "exit 3" TERM; set +e; echo ready; while :; do read -rt 1000 <>/dev/idle; done' \
		'.process.args[2] |= "mkfifo /dev/idle; " + .'
	background "${RUNTIME[@]}" run "$ID" </dev/null >"$OUT" 2>&1
	local runner=$!
	wait_for file_has "$OUT" ready
	for number in {1..8} {10..14} 16 18 {20..31} 35 50 64; do
		runtime kill "$ID" "$number"
		wait_for file_has "$OUT" "got $number."
	done
	runtime kill "$ID"
	finish "$runner"
	assert_exit 3
}

@test "100 MB of binary data pass through stdin and stdout, with stderr apart" {
	head -c 1000000 /dev/urandom >block
	data() { for _ in {1..100}; do cat block; done; }
	set_script 'cat; echo ended >&2'
	assert_equal "$(data | runtime run "$ID" 2>errors | cksum)" "$(data | cksum)"
	assert_equal "$(<errors)" ended
}

@test "an output that nobody reads holds up neither signals nor the other streams" {
	mkfifo unread typed
	# After the dot, the FIFO fills up in the middle of a write.
	set_script 'trap "read -r line; echo \$line >&2" USR1; set +e; printf .; yes &
		sleep 1; echo ready >&2; while :; do wait; done'
	runtime run --detach "$ID" <>typed 1<>unread 2>"$OUT"
	wait_for file_has "$OUT" ready
	runtime kill "$ID" USR1
	echo heard >typed
	wait_for file_has "$OUT" heard
	runtime kill "$ID" KILL
	wait_for has_status stopped
}

@test "a terminal has the caller's size, follows a resize, and takes keys" {
	set_script 'trap "stty size" WINCH; set +e; stty size; until read -r line; do :; done
		echo "read $line on $(tty)"; exit 9' '.process.terminal = true'
	in_terminal "tty >outer; stty rows 20 cols 60; rt run $ID"
	wait_for file_has "$OUT" "20 60"
	stty -F "$(<outer)" rows 45 cols 123
	wait_for file_has "$OUT" "45 123"
	printf 'hello\r' >"$KEYS"
	finish "$TERMINAL"
	assert_exit 9
	assert_contains "$(<"$OUT")" "read hello on /dev/pts/0"
}

@test "exec, ps, pause and kill act on the running container" {
	set_script 'cat /proc/sys/kernel/random/boot_id >/dev/kernel; echo ready; exec sleep 1000'
	start_container
	wait_for file_has "$OUT" ready
	run inside 'cmp /dev/kernel /proc/sys/kernel/random/boot_id; cat /proc/1/comm -; exit 5' <<<typed
	assert_exit 5
	assert_equal "$output" $'sleep\ntyped'
	run runtime exec --user 7:8 "$ID" sh -c 'id -u; id -g; kill -SEGV $$'
	assert_exit 139
	assert_equal "$output" $'7\n8'
	run runtime exec "$ID" absent
	assert_failure "executable file not found"
	run runtime ps "$ID"
	assert_contains "$output" "sleep 1000"

	# The engine kills an exec by its pid.
	detached exec --detach --pid-file exec.pid "$ID" sleep 2000
	kill -KILL "$(<exec.pid)"
	wait_for inside '[ "$(pidof sleep)" = 1 ]'

	runtime pause "$ID"
	assert_status paused
	runtime resume "$ID"
	inside true
	runtime kill "$ID" KILL
	wait_for has_status stopped
	runtime delete "$ID"
	assert_nothing_left
}

@test "the six kinds of hook run in order" {
	mkdir shared
	run_script 'echo program >>/shared/order' 'bind($dir; "/shared")
		| reduce ("prestart", "createRuntime", "createContainer", "poststop") as $kind
			(.; hook($kind; "echo \($kind) >>\($dir)/order"))
		| hook("startContainer"; "echo startContainer >>/shared/order")
		| hook("poststart"; "touch \($dir)/started")' --arg dir "$PWD/shared"
	assert_success
	assert_equal "$(xargs <shared/order)" \
		"prestart createRuntime createContainer startContainer program poststop"
	[[ -e shared/started ]]
}

@test "limits on processes and memory hold, and update changes them" {
	configure '.linux.resources += {pids: {limit: 4}, memory: {limit: 67108864, swap: 67108864}}'
	start_container
	run inside 'true | sleep 1 | sleep 1 | sleep 1 | sleep 1 | sleep 1'
	assert_failure "can't fork"
	runtime update --pids-limit 32 --memory 16m --memory-swap 16m "$ID"
	inside 'true | true | true | true | true | true'
	run runtime exec "$ID" dd if=/dev/zero of=/dev/null bs=32M count=1
	assert_exit 137
	assert_status running
}

@test "an OOM kill gives 137, and shows in the cgroup that engines watch" {
	local events=memory.oom_control
	if is_cgroup_v2; then events=memory.events; fi
	set_script 'exec dd if=/dev/zero of=/dev/null bs=512M count=1' \
		'.linux.resources.memory = {limit: 16777216, swap: 16777216}'
	run runtime run --keep "$ID" </dev/null
	assert_exit 137
	assert_matches "$(cgroup_value "$events")" 'oom_kill [1-9]'
}

@test "volumes can be read-only, nested, single files, or inside a tmpfs" {
	mkdir -p outer inner
	echo inner >inner/file
	echo single >single
	run_script 'cat /outer/inner/file /etc/single /run/inner/file /secret; echo more >>/etc/single
		echo new >/outer/new
		for path in /outer/inner/x /run/inner/x /x; do touch $path 2>&1 | grep -c Read-only; done' '
		.root.readonly = true | .linux.maskedPaths = ["/secret"]
		| bind("outer"; "/outer") | bind("inner"; "/outer/inner"; ["bind", "ro"])
		| bind("single"; "/etc/single") | bind("single"; "/secret")
		| tmpfs("/run"; []) | bind("inner"; "/run/inner"; ["bind", "ro"])'
	assert_prints inner single inner 1 1 1
	assert_equal "$(cat single outer/new)" $'single\nmore\nnew'
}

@test "owners, modes, links, FIFOs and renames in a volume are the host's too" {
	mkdir -m 777 volume
	run_script 'cd /volume; umask 027; echo text >a; ln a hard; ln -s a soft; mkdir d; mv hard d/moved
		chmod 4751 a; mkfifo pipe; echo through >pipe & cat pipe
		exec 3<a; rm a; cat <&3' 'user(1000; 100) | bind("volume"; "/volume")'
	assert_prints through text
	cd volume
	assert_equal "$(stat -c '%n %u:%g %a %h %F' d/moved pipe soft)" "d/moved 1000:100 4751 1 regular file
pipe 1000:100 640 1 fifo
soft 1000:100 777 1 symbolic link"
}

@test "each side sees what the other changes while the container runs" {
	mkdir volume
	echo old >volume/file
	set_script 'cat /volume/file; until [ "$(cat /volume/file)" = new ] && [ -e /copied ]; do sleep 0.1; done
		echo answer >/volume/reply; exec sleep 1000' 'bind("volume"; "/volume")'
	start_container
	wait_for file_has "$OUT" old
	echo new >volume/file
	touch "$ROOTFS/copied"
	wait_for file_has volume/reply answer
}
