#!/usr/bin/env bats
# The shipped seccomp profiles, as linux.seccomp.
# shellcheck disable=SC2016 # jq and the container's shell expand the scripts

load helpers
load profiles

under() {
	install_support verdict
	configure '.linux.seccomp = $profile[0] | .process.args = ($command | split("\u001f"))' \
		--slurpfile profile "$PROFILES/$1.json" --arg command "$(IFS=$'\x1f' && echo "${*:2}")"
	runtime run "$ID" </dev/null
}

use_developer_root() {
	local root
	root=$("$SUITE/../lab/rootfs.sh" debian-dev)
	mount --mkdir --bind -o ro "$root" "$BUNDLE/debian"
	configure '.root.path = "debian" | .process.cwd = "/tmp" | .process.env += ["HOME=/tmp"]
		| tmpfs("/tmp"; []) | tmpfs("/dev/shm"; [])'
}

assert_tools_work() {
	use_developer_root
	run under "$1" sh -ec '
		python3 -c "if True:
			import asyncio, multiprocessing, socket, sqlite3, subprocess, threading
			with multiprocessing.Pool(2) as pool:
				total = sum(pool.map(abs, [-1, -2]))
			asyncio.run(asyncio.to_thread(subprocess.run, [\"true\"], check=True))
			print(total, *sqlite3.connect(\"db\").execute(\"select 4\").fetchone(), socket.if_nameindex()[0][1])"

		git init -q -b main one
		echo "int main(void) { return __builtin_puts(\"compiled\") < 0; }" >one/main.c
		git -C one add .
		git -C one -c user.name=a -c user.email=a@example.com commit -qm first
		git clone -q file:///tmp/one two
		git -C two gc -q
		git -C two log --format=%s

		gcc -O2 two/main.c
		./a.out

		node -e "
			const { Worker } = require(\"worker_threads\");
			new Worker(\"require(\`fs\`).promises.writeFile(\`note\`, \`from a worker\`)\", { eval: true })
				.on(\"exit\", () => console.log(require(\"child_process\").execSync(\"cat note\") + \"\"));"'
	assert_prints "3 4 lo" first compiled "from a worker"
}

fetch_from_loopback() {
	echo served >"$ROOTFS/tmp/index.html"
	under "$1" sh -ec 'httpd -p 127.0.0.1:8080 -h /tmp; wget -qO- http://127.0.0.1:8080/'
}

@test "the committed and the installed profiles are what the generator makes" {
	local source=$SUITE/../../seccomp-profiles name
	"$source/generate.py" "$WORK"
	for name in default agent offline; do
		cmp "$WORK/$name.json" "$source/$name.json"
		cmp "$WORK/$name.json" "$PROFILES/$name.json"
	done
}

@test "no system call has both a plain rule and another" {
	local profile
	for profile in "$PROFILES"/{default,agent,offline}.json; do
		assert_json "$(<"$profile")" '[.syscalls[] | {name: .names[], args}] | group_by(.name)
			| all(length == 1 or all(.args))'
	done
}

@test "spec uses the default profile" {
	mkdir fresh
	runtime spec --bundle fresh
	assert_json "$(<fresh/config.json)" '.linux.seccomp == $profile[0]' \
		--slurpfile profile "$PROFILES/default.json"
}

@test "default gives the documented verdicts" {
	assert_keeps_promises default
}

@test "agent gives the documented verdicts" {
	assert_keeps_promises agent
}

@test "offline gives the documented verdicts" {
	assert_keeps_promises offline
}

@test "of the ioctls near the two that inject input, none is refused" {
	local calls=() bit
	for bit in {0..31}; do
		calls+=("SYS_ioctl,0,$((0x5412 ^ 1 << bit))" "SYS_ioctl,0,$((0x541c ^ 1 << bit))")
	done
	run verdicts agent "${calls[@]}"
	assert_equal "$(uniq -c <<<"$output" | xargs)" "64 allowed"
}

@test "each profile allows exactly its socket families" {
	families() {
		verdicts "$1" SYS_socket,{0..63} | awk -v wanted="$2" '$0 == wanted { print NR - 1 }' | xargs
	}
	assert_equal "$(families default EAFNOSUPPORT)" "38 40"
	assert_equal "$(families agent allowed)" "1 2 10 16"
	assert_equal "$(families offline allowed)" "1 16"
}

@test "python3, git, gcc and node work under default" {
	assert_tools_work default
}

@test "python3, git, gcc and node work under agent" {
	assert_tools_work agent
}

@test "python3, git, gcc and node work under offline" {
	assert_tools_work offline
}

@test "TCP works under agent, and not even on loopback under offline" {
	run fetch_from_loopback agent
	assert_prints served
	run fetch_from_loopback offline
	assert_failure "Address family not supported"
}

@test "a program makes a sandbox of its own under default, and not under agent" {
	local sandbox=(unshare -Urm sh -ec 'mount -t tmpfs tmpfs /tmp; id -u')
	configure 'user(1000; 1000)'
	run under default "${sandbox[@]}"
	assert_prints 0
	run under agent "${sandbox[@]}"
	assert_failure "Operation not permitted"
}

@test "CAP_SYS_ADMIN mounts under default, and not under agent" {
	configure 'grant(["SYS_ADMIN"])'
	run under default mount -t tmpfs tmpfs /tmp
	assert_success
	run under agent mount -t tmpfs tmpfs /tmp
	assert_failure "permission denied"
}

@test "the strictest profile leaves the runtime enough to change user, and binds exec too" {
	configure '.linux.seccomp = $profile[0] | .process.noNewPrivileges = false | user(1000; 1000)' \
		--slurpfile profile "$PROFILES/offline.json"
	start_container
	run inside 'id -u; nc 127.0.0.1 1'
	assert_failure 1000 "Address family not supported"
}

@test "with CAP_SYS_ADMIN, the runtime runs inside a container under default, and not under agent" {
	local nested=(/agentbox --root /run/inner run --bundle /inner inner)
	mkdir -p "$ROOTFS/inner/rootfs" "$ROOTFS/usr"
	cp -a "$ROOTFS/bin" "$ROOTFS/inner/rootfs/"
	jq '.process.args = ["hostname"] | .hostname = "nested" | del(.linux.resources)
		| .linux.cgroupsPath = "/inner"' config.json >"$ROOTFS/inner/config.json"
	# A runtime that is not linked statically needs this machine's libraries.
	ln -s usr/lib usr/lib64 "$ROOTFS/"
	configure 'bind($runtime; "/agentbox") | bind("/usr"; "/usr"; ["bind", "ro"]) | tmpfs("/run"; [])
		| namespace("cgroup") | mount("cgroup"; "cgroup"; "/sys/fs/cgroup"; ["rw"])
		| grant(["SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE", "NET_ADMIN", "MKNOD", "SETUID", "SETGID",
			"SETPCAP", "CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL"])' --arg runtime "$AGENTBOX"
	run under default "${nested[@]}"
	assert_prints nested
	run under agent "${nested[@]}"
	assert_failure
}
