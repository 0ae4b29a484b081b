#!/usr/bin/env bats
# Docker's command line for untrusted code. Each test runs that exact line on a Python program
# that pushes against one of its restrictions.

load helpers

PRELUDE='
import ctypes, errno, os, shutil, signal, socket, subprocess

def attempt(action, *args):
    try:
        action(*args)
        print("ok", flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)

def status(field):
    return dict(line.split(":", 1) for line in open("/proc/self/status"))[field].strip()
'

setup_file() {
	start_engine docker
	load_debian
}

# run_agent PROGRAM
run_agent() {
	printf '%s\n' "$PRELUDE" "$1" >agent_code.py
	run cli run --rm --runtime=agentbox --network none --memory 512m --cpus 1 --pids-limit 128 \
		--read-only --tmpfs /tmp:rw,noexec,nosuid,size=64m --cap-drop ALL \
		--security-opt no-new-privileges --user 65534:65534 -v "$WORK:/workspace:ro" \
		"$DEBIAN" timeout 30 python3 /workspace/agent_code.py
}

@test "hardened docker: ordinary code runs, as the given user" {
	run_agent '
open("/tmp/result", "w").write(str(sum(range(101))))
print(open("/tmp/result").read(), os.getresuid(), os.getresgid(), set(os.getgroups()) - {65534})'
	assert_prints "5050 (65534, 65534, 65534) (65534, 65534, 65534) set()"
}

@test "hardened docker: a server that other containers reach is out of reach" {
	client run -d -p 8080:80 "$BUSYBOX" httpd -f -h /www
	wait_for prints hello cli run --rm --runtime=agentbox "$BUSYBOX" wget -qO- http://192.0.2.1:8080/
	run_agent '
print([name for _, name in socket.if_nameindex() if open(f"/sys/class/net/{name}/operstate").read() != "down\n"])
attempt(socket.create_connection, ("192.0.2.1", 8080))
attempt(socket.create_connection, ("127.0.0.1", 8080))'
	assert_prints "['lo']" ENETUNREACH ECONNREFUSED
}

# Docker allows as much swap again, on a host that has some.
@test "hardened docker: memory beyond the limit is an OOM kill" {
	run_agent '
held = b"x" * (400 << 20)
print("400 MiB", flush=True)
more = b"x" * (700 << 20)
print("1100 MiB")'
	assert_exit 137
	assert_equal "$output" "400 MiB"
}

# On a busy host the workers never reach one CPU, so this checks what holds under any load: the
# kernel counts periods for them, and they use no more than the quota of those periods.
@test "hardened docker: eight busy processes get one CPU" {
	run_agent '
import time
def read(*names):
    paths = [f"/sys/fs/cgroup/{name}" for name in names]
    return " ".join(open(path).read() for path in paths if os.path.exists(path)).split()
def periods():
    stat = read("cpu.stat", "cpu/cpu.stat")
    return int(stat[stat.index("nr_periods") + 1])
print(*read("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"), flush=True)
first = periods()
for _ in range(8):
    if os.fork() == 0:
        while periods() < first + 20:
            pass
        os._exit(0)
used = sum(sum(os.wait3(0)[2][:2]) for _ in range(8))
print(used <= (periods() - first + 3) * 0.1)'
	assert_prints "100000 100000" True
}

@test "hardened docker: fork fails at 128 processes" {
	run_agent '
processes = 2  # timeout and python3
def fork_many():
    global processes
    while processes < 200:
        if os.fork() == 0:
            signal.pause()
        processes += 1
attempt(fork_many)
print(processes)'
	assert_prints EAGAIN 128
}

@test "hardened docker: the root and the workspace are read-only, even where modes allow writing" {
	install -m 666 /dev/null notes
	run_agent '
for path in "/var/tmp/new", "/workspace/new", "/workspace/notes":
    attempt(open, path, "w")
attempt(os.unlink, "/workspace/notes")'
	assert_prints EROFS EROFS EROFS EROFS
}

@test "hardened docker: /tmp runs no programs and holds 64 MiB" {
	run_agent '
shutil.copy("/bin/true", "/tmp/true")
attempt(subprocess.run, "/tmp/true")
os.unlink("/tmp/true")
print(bool(os.statvfs("/tmp").f_flag & os.ST_NOSUID))
file = os.open("/tmp/big", os.O_WRONLY | os.O_CREAT)
print(os.write(file, bytes(80 << 20)) >> 20)
attempt(os.write, file, b"x")'
	assert_prints EACCES True 64 ENOSPC
}

@test "hardened docker: there is no capability, and no way to one" {
	run_agent '
print({int(status("Cap" + name), 16) for name in ("Inh", "Prm", "Eff", "Bnd", "Amb")})
attempt(os.setuid, 0)
attempt(os.chroot, "/tmp")
attempt(socket.socket, socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)'
	assert_prints "{0}" EPERM EPERM EPERM
}

@test "hardened docker: a set-user-ID program gains nothing" {
	install -m 4755 "$("$LAB_SCRIPTS/rootfs.sh" debian)/usr/bin/id" id
	run client run --rm --user 65534 -v "$WORK:/workspace:ro" "$DEBIAN" /workspace/id -u
	assert_prints 0
	run_agent 'subprocess.run(["/workspace/id", "-u"])'
	assert_prints 65534
}

@test "hardened docker: the seccomp profile refuses a new user namespace" {
	run_agent '
libc = ctypes.CDLL(None, use_errno=True)
CLONE_NEWUSER = 0x10000000
print(status("Seccomp"), libc.unshare(CLONE_NEWUSER), errno.errorcode[ctypes.get_errno()])'
	assert_prints "2 -1 EPERM"
}

@test "hardened docker: the kernel's files are masked or read-only" {
	run_agent '
print(repr(open("/proc/keys").read()), os.listdir("/sys/firmware"))
print([bool(os.statvfs(path).f_flag & os.ST_RDONLY) for path in ("/proc/sys", "/sys")])'
	assert_prints "'' []" "[True, True]"
}

@test "hardened docker: code that never ends is stopped" {
	run_agent 'signal.pause()'
	assert_exit 124
}
