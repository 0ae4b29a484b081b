# What a user does with any engine, written once in Docker's command line. Each engine's file
# lists the scenarios that its client can express.
# shellcheck shell=bash disable=SC2016 # the container's shell expands the scripts
# shellcheck disable=SC2154 # bats sets the variables

scenario_run() {
	run --separate-stderr client run --rm "$BUSYBOX" sh -c 'echo "pid $$"; echo oops >&2; exit 7'
	assert_exit 7
	assert_equal "$output" "pid 1"
	assert_contains "$stderr" oops
}

scenario_python() {
	run client run --rm "$DEBIAN" python3 -c '
import multiprocessing, platform, subprocess
print(platform.freedesktop_os_release()["VERSION_CODENAME"])
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]), flush=True)
subprocess.run(["id", "-un"], check=True)'
	assert_prints bookworm "[1, 2]" root
}

# terminal_session VERB ARG...: engines set the window's size after the program has started.
terminal_session() {
	run on_terminal client "$@" sh -c '
		until [ "$(stty size 2>/dev/null)" = "31 97" ]; do sleep 0.1; done
		read -r word </dev/tty; echo "read $word on $(tty)"; exit 5' <<<typed
	assert_exit 5
	assert_contains "$output" "read typed on /dev/pts/"
}

scenario_terminal() {
	terminal_session run --rm -it "$BUSYBOX"
}

scenario_exec_terminal() {
	start_service
	terminal_session exec -it "$NAME"
}

# More than a pipe holds, so that a truncated or stalled copy shows.
scenario_stdin() {
	seq 200000 >numbers
	run client run --rm -i "$BUSYBOX" sha256sum < <(cat numbers)
	assert_prints "$(sha256sum <numbers)"
}

scenario_exec() {
	start_service
	run inside 'for ns in pid mnt net ipc uts; do
		[ "$(readlink /proc/self/ns/$ns)" = "$(readlink /proc/1/ns/$ns)" ]; done
		cmp /proc/self/cgroup /proc/1/cgroup; ls /tmp; exit 9'
	assert_exit 9
	assert_equal "$output" ready
	run client exec --user=65534:65534 "$NAME" id -u
	assert_prints 65534
}

scenario_descriptors() {
	run client run --rm "$BUSYBOX" sh -c 'ls /proc/1/fd; true'
	assert_prints 0 1 2
}

scenario_stop() {
	start_service
	client stop "$NAME"
	run exit_code
	assert_prints 3
}

scenario_stop_stubborn() {
	client run -d "$BUSYBOX" sleep 1000
	client stop -t 1 "$NAME"
	run exit_code
	assert_prints 137
}

scenario_kill() {
	start_service
	client kill "$NAME"
	run exit_code
	assert_prints 137
}

# assert_frozen PID: the kernel says so, whatever the engine believes.
assert_frozen() {
	run engine enter sh -c 'cd /sys/fs/cgroup
		if [ -e cgroup.controllers ]; then
			cat ".$(sed -n "s/^0:://p" /proc/$1/cgroup)/cgroup.events"
		else
			cat "freezer$(sed -n "s/.*:freezer://p" /proc/$1/cgroup)/freezer.state"
		fi' _ "$1"
	assert_matches "$output" 'frozen 1|FROZEN'
}

scenario_pause() {
	start_service
	client pause "$NAME"
	assert_equal "$(container_status)" paused
	assert_frozen "$(container_pid)"
	client unpause "$NAME"
	assert_equal "$(container_status)" running
	run inside 'echo awake'
	assert_prints awake
}

has_counted() {
	(($(wc -l <count) > $1))
}

# KVM's own thread keeps a cgroup from ever calling itself frozen, so this watches the program.
scenario_pause_machine() {
	local count
	touch count
	client run -d -v "$WORK:/work" "$BUSYBOX" sh -c 'while sleep 0.2; do echo >>/work/count; done'
	wait_for has_counted 0
	client pause "$NAME"
	assert_equal "$(container_status)" paused
	count=$(wc -l <count)
	sleep 3
	assert_equal "$(wc -l <count)" "$count"
	client unpause "$NAME"
	wait_for has_counted "$count"
}

scenario_remove_paused() {
	local pid
	start_service
	pid=$(container_pid)
	client pause "$NAME"
	client rm -f "$NAME"
	wait_for engine enter test ! -e "/proc/$pid/root"
}

scenario_update() {
	start_service --memory=512m
	inside "${HOG[*]}"
	client update --memory=64m --memory-swap=64m --cpus=0.5 "$NAME"
	run inside "$(cgroup_script memory.max memory/memory.limit_in_bytes)"
	assert_prints $((64 << 20))
	run inside "$(cgroup_script cpu.max cpu/cpu.cfs_quota_us)"
	assert_matches "$output" '^50000( 100000)?$'
	run inside "${HOG[*]}"
	assert_exit 137
}

scenario_top() {
	client run -d "$BUSYBOX" sh -c 'sleep 1001 & exec sleep 1002'
	wait_for prints 2 engine enter pgrep -cfx 'sleep 100[12]'
	run client top "$NAME"
	assert_success
	assert_equal "$(grep -o 'sleep 100[12]' <<<"$output" | sort | xargs)" "sleep 1001 sleep 1002"
	assert_equal "${#lines[@]}" 3
}

# A container with two processes that holds 20 MiB of its 100 MiB.
start_holding_memory() {
	client run -d --memory=100m "$BUSYBOX" \
		sh -c 'head -c 20m /dev/zero >/dev/shm/held; mv /dev/shm/held /dev/shm/full
			sleep 1000 & exec sleep 1000'
	wait_for inside 'test -e /dev/shm/full'
}

scenario_stats() {
	start_holding_memory
	run client stats --no-stream --format '{{.MemUsage}} {{.PIDs}}' "$NAME"
	assert_success
	assert_matches "$output" '2[0-9](\.[0-9]+)?Mi?B / (100MiB|104.9MB) 2'
}

scenario_cp() {
	start_service
	echo inward >in
	client cp in "$NAME:/root/in"
	run inside 'cat /root/in; echo outward >/root/out'
	assert_prints inward
	client cp "$NAME:/root/out" out
	assert_equal "$(<out)" outward
}

scenario_port() {
	client run -d -p 8080:80 "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch http://192.0.2.1:8080/
}

scenario_oom() {
	run client run --memory=32m "$BUSYBOX" "${HOG[@]}"
	assert_exit 137
}

scenario_missing_program() {
	run -127 client run --rm "$BUSYBOX" absent
	assert_contains "$output" absent
	run -127 client run --rm "$BUSYBOX" /bin/absent
	assert_contains "$output" /bin/absent
}

scenario_unexecutable_program() {
	run -126 client run --rm "$BUSYBOX" /etc/passwd
	assert_contains "$output" /etc/passwd
}

scenario_init() {
	run client run --rm --init "$BUSYBOX" sh -c 'echo "$PPID"; cat /proc/1/comm; exit 4'
	assert_exit 4
	assert_matches "$output" $'^1\n.*init$'
}

scenario_user() {
	run client run --rm --user 1234:5678 --group-add 42 "$BUSYBOX" \
		sh -c 'id -u; id -G; grep ^CapEff /proc/self/status; echo reopened >/dev/stdout'
	assert_prints 1234 "5678 42" $'CapEff:\t0000000000000000' reopened
}

# Without a PID namespace to end them, the init's children are the runtime's to kill.
scenario_pid_host() {
	client run -d --pid host "$BUSYBOX" sh -c 'sleep 1003 & exec sleep 1004'
	run inside 'cat /proc/1/comm'
	assert_prints tini
	wait_for engine enter pgrep -fx 'sleep 1003'
	client kill "$NAME"
	wait_for prints "" engine enter sh -c 'pgrep -fx "sleep 100[34]" || true'
}

scenario_network_container() {
	client run -d "$BUSYBOX" httpd -f -p 127.0.0.1:80 -h /www
	wait_for inside 'wget -qO- http://127.0.0.1/'
	run cli run --runtime=agentbox --rm --network "container:$NAME" "$BUSYBOX" \
		wget -qO- http://127.0.0.1/
	assert_prints hello
}

scenario_volume() {
	echo inward >in
	run client run --rm -v "$WORK:/work" -v "$WORK/in:/file:ro" "$BUSYBOX" \
		sh -c 'cat /file; echo outward >/work/out; echo changed >/file'
	assert_failure inward "Read-only file system"
	assert_equal "$(cat in out)" $'inward\noutward'
}
