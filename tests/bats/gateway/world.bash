# A small internet for the gateway's tests, in network namespaces that lead nowhere else.
#
#   sandbox ── gateway ── engine (172.17.0.2) ── world (172.17.0.1)
#
# The world has dnsmasq, nginx, sshd, Redis and squid; world/dnsmasq.conf says which name is where.
# Containers join the engine's namespace, and run the host's own /usr, so their clients are real.
#
#   WORLD   the servers' directory: www/, git/, their logs, and ca.pem, which is /ca.pem inside
#   AUDIT   the test's audit log
# shellcheck shell=bash disable=SC2034,SC2154 # the tests read the variables, and bats sets others
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq

# shellcheck source=tests/bats/helpers.bash
source "${BASH_SOURCE[0]%/*}/../helpers.bash"

FIXTURES=$SUITE/gateway/world
WORLD=$BATS_FILE_TMPDIR/world

in_world() {
	nsenter "--net=$WORLD/world.netns" "$@"
}

in_engine() {
	nsenter "--net=$WORLD/engine.netns" "$@"
}

is_listening() {
	[[ $(in_world ss -Hltn "sport = $1") ]]
}

# serve PORT COMMAND...: in a PID namespace, so that its children end with it.
serve() {
	PATH=$WORLD/servers/bin:$PATH nsenter "--net=$WORLD/world.netns" \
		unshare --pid --fork --kill-child --mount-proc \
		sh -ec 'mount -t tmpfs tmpfs /dev/shm; mount --bind passwd /etc/passwd; "$@"; exit' \
		sh "${@:2}" &>"$1.out" 3>&- &
	echo "$!" >>pids
	wait_for is_listening "$1" || fail "$(<"$1.out")"
}

make_networks() {
	touch {world,engine}.netns
	unshare --net=world.netns ip link set lo up
	unshare --net=engine.netns ip link set lo up
	in_world ip -batch - <<-EOF
		link add eth0 type veth peer name eth0 netns $WORLD/engine.netns
		address add 172.17.0.1/24 dev eth0
		address add 2001:db8:1::1/64 dev eth0 nodad
		link set eth0 up
		address add 203.0.113.10 dev lo
		address add 203.0.113.11 dev lo
		address add 2001:db8::10 dev lo
		address add 10.0.0.5 dev lo
	EOF
	in_engine ip -batch - <<-EOF
		address add 172.17.0.2/24 dev eth0
		address add 2001:db8:1::2/64 dev eth0 nodad
		address add 203.0.113.99 dev lo
		link set eth0 up
		route add default via 172.17.0.1
		route add ::/0 via 2001:db8:1::1
	EOF
}

make_certificates() {
	local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
	"${new[@]}" -subj /CN=world-ca -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
	"${new[@]}" -subj /CN=world -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
		-addext 'subjectAltName=DNS:*.example.com,IP:203.0.113.10' \
		-addext basicConstraints=CA:FALSE
} 2>/dev/null

# make_world SERVER...: for setup_file. It always has dnsmasq and nginx.
make_world() {
	local server
	chmod a+x "$BATS_RUN_TMPDIR"
	mkdir -p "$WORLD"/{www,git}
	cd "$WORLD" || return
	# squid's own user could not reach the cache, and sshd's may not exist.
	mount --mkdir --bind "$("$SUITE/../lab/servers.sh")" servers
	echo sshd:x:65533:65534::/:/bin/false | cat /etc/passwd - >passwd
	make_networks
	make_certificates
	echo hello >www/index.html
	head -c 20M /dev/urandom >www/large
	serve 53 dnsmasq --no-daemon "--conf-file=$FIXTURES/dnsmasq.conf"
	cp "$FIXTURES/nginx.conf" .
	serve 443 nginx -p "$WORLD" -c nginx.conf -e stderr
	for server; do
		"serve_$server"
	done
}

serve_origin() {
	serve 9000 /usr/bin/python3 "$FIXTURES/origin.py"
}

serve_redis() {
	serve 6379 redis-server --protected-mode no --save ''
}

# One repository, by HTTPS and by SSH. Anyone may push, so only a policy can stop that.
serve_git() {
	git init -q --bare --initial-branch=main git/project.git
	git -C git/project.git config http.receivepack true
	git -C git/project.git fast-import --quiet <<-EOF
		commit refs/heads/main
		committer Tester <tester@example.com> 0 +0000
		data 0
		M 644 inline README
		data 7
		cloned
	EOF
	serve 9001 fcgiwrap -s tcp:127.0.0.1:9001
	ssh-keygen -q -t ed25519 -N '' -f ssh.key
	mkdir -p /run/sshd
	serve 22 sshd -De -f /dev/null -h "$WORLD/ssh.key" -o StrictModes=no \
		-o "AuthorizedKeysFile=$WORLD/ssh.key.pub"
}

serve_squid() {
	echo "alice:$(openssl passwd -apr1 wonderland)" >squid.passwords
	install -m 666 /dev/null squid.log
	sed "s|@WORLD@|$WORLD|g" "$FIXTURES/squid.conf" >squid.conf
	serve 3128 squid -N -f squid.conf
}

teardown_file() {
	local pid
	while read -r pid; do
		kill -KILL "$pid"
	done <"$WORLD/pids"
	umount --lazy "$WORLD"/{{world,engine}.netns,servers}
}

setup() {
	setup_bundle
	AUDIT=$WORK/audit.jsonl
	RUNTIME+=(--policy "$WORK/policy.json")
	mv "$ROOTFS" busybox
	mkdir -p "$ROOTFS"/{etc/ssl,tmp,root}
	ln -s usr/{bin,sbin,lib,lib64} "$ROOTFS"
	cp -r /etc/{passwd,group} "$ROOTFS/etc"
	cp /etc/ssl/openssl.cnf "$ROOTFS/etc/ssl"
	cp "$WORLD/ca.pem" "$FIXTURES/client.py" "$ROOTFS"
	echo 'nameserver 172.17.0.1' >resolv.conf
	touch hosts
	configure 'namespace("network"; $netns) | bind("/usr"; "/usr"; ["rbind", "ro"])
		| bind("resolv.conf"; "/etc/resolv.conf") | bind("hosts"; "/etc/hosts")' \
		--arg netns "$WORLD/engine.netns"
	truncate -s 0 "$WORLD"/{nginx,dnsmasq}.log
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} || ! -f $AUDIT ]] || tail -n 12 "$AUDIT"
	teardown_bundle
}

# policy OBJECT: in jq's syntax, with $work and $world. The audit log is added.
policy() {
	jq -n --arg work "$WORK" --arg world "$WORLD" --arg audit "$AUDIT" "$1 | .audit = \$audit" \
		>"$WORK/policy.json"
}

# allow RULE...
allow() {
	policy "{network: {allow: $(jq -nc '$ARGS.positional' --args "$@")}}"
}

# run_inside SCRIPT: sets status and output.
run_inside() {
	run inside "$1"
}

# has_line CONDITION: some line of the audit log meets it.
has_line() {
	[[ $(jq -s "any($1)" "$AUDIT") == true ]]
}

# assert_logged CONDITION: a connection's last line may follow its client's exit.
assert_logged() {
	wait_for has_line "$1" || fail "$(<"$AUDIT")"
}

# The requests that nginx has had in this test, a line each.
served() {
	cat "$WORLD/nginx.log"
}

# was_served TEXT: nginx logs a request after it has answered.
was_served() {
	wait_for file_has "$WORLD/nginx.log" "$1" || fail "$(served)"
}

gateway_pid() {
	pgrep --full "/agentbox-gateway $ID\$"
}
