#!/usr/bin/env bats
# How a container comes to be behind the gateway, and stays there. gateway/ has the traffic.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# shellcheck disable=SC2034 # the helpers read the variables
# bats file_tags=unlike-runc

load helpers
load network
load policy
load profiles

setup() {
	setup_bundle
	setup_policy
	setup_world
	policy '{network: {allow: ["a.example"]}, audit: $audit}'
}

# For a second container. join_first [PATH]: by default, the first one's namespace in /proc.
join_first() {
	local path=${1:-/proc/$(container_pid)/ns/net}
	new_bundle "second$((++JOINED))"
	join_network "$path"
}

with_secret() {
	echo the-real-value >"$WORK/key"
	policy '{network: {allow: ["a.example"]}, secrets: [{env: "KEY", file: ($work + "/key"), hosts: ["api.example"]}]}'
}

# make_ca NAME: writes $WORK/NAME.pem
make_ca() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" \
		-keyout "$WORK/$1.key" -out "$WORK/$1.pem" 2>/dev/null
}

# bats test_tags=vm
@test "only what is allowed is reached, by the first process and by exec" {
	set_script "$TRY_HOSTS; exec sleep 1000"
	start_container
	wait_for file_has "$OUT" $'hello\nrefused\nrefused'
	run inside "$TRY_HOSTS"
	assert_prints hello refused refused
	delete_with_monitor
	run runtime audit --denied
	assert_contains "$output" "lookup deny b.example: no rule allows it"
	assert_contains "$output" "connect deny 198.51.100.7:80"
	refute_contains "$output" " allow "
}

@test "the annotation works alone, narrows a policy, and never widens one" {
	policy '{}'
	run_script "$TRY_HOSTS"
	assert_prints hello hello hello
	annotate agentbox.net.allow b.example,198.51.100.7
	run_script "$TRY_HOSTS"
	assert_prints refused hello hello
	policy '{network: {allow: ["*.example"]}}'
	run_script "$TRY_HOSTS"
	assert_prints refused hello refused
}

@test "in the host's network namespace it holds too, and changes nothing there" {
	configure 'without_namespace("network")'
	start_container
	run inside "$TRY_HOSTS"
	assert_prints hello refused refused
	assert_equal "$(in_netns host nft list tables)" ""
}

@test "a link that an engine adds between create and start does not reach the workload" {
	configure 'namespace("network") | grant(["NET_RAW", "NET_ADMIN"])'
	policy '{network: {allow: ["198.51.100.7"]}}'
	create_container
	run inside true
	assert_failure "until it has started"
	in_netns world ip link add late up type veth peer eth0 netns "$(container_pid)"
	in_netns world ip address add 10.9.0.1/24 dev late
	printf '%s\n' "address add 10.9.0.2/24 dev eth0" "link set eth0 up" "route add default via 10.9.0.1" |
		nsenter --net --target "$(container_pid)" ip -batch -
	detached start "$ID"
	assert_json "$(container_ip link)" 'map(.ifname) == ["lo"]'
	run inside 'wget -qO- http://198.51.100.7/; wget -qO- http://10.9.0.1/ 2>/dev/null || echo refused
		grep -E "Cap(Prm|Eff)" /proc/1/status'
	assert_prints hello refused $'CapPrm:\t0000000000003000' $'CapEff:\t0000000000003000'
}

@test "root with NET_ADMIN can only cut itself off" {
	run_script "ip route flush table main; ip address flush dev lo; ip link add own type veth
		ip -o link | grep -c ': eth0' || true; $TRY_HOSTS" 'grant(["NET_RAW", "NET_ADMIN"])'
	assert_prints 0 refused refused refused
	has_links box eth0 lo
}

@test "there is no way to a vsock socket, whatever the profiles allow" {
	local calls=("SYS_socket,"{AF_INET=allowed,AF_VSOCK=EAFNOSUPPORT,0x100000028=EAFNOSUPPORT}
		SYS_io_uring_setup=ENOSYS SYS_clone3=allowed "SYS_unshare,CLONE_NEWCGROUP=allowed")
	# socket, socketcall's socket and connect, and io_uring_setup; and x32's socket
	[[ $HOSTTYPE != x86_64 ]] || calls+=("i386:359,"{AF_INET=allowed,AF_VSOCK=EAFNOSUPPORT}
		"i386:102,"{1=EAFNOSUPPORT,3=allowed} i386:425=ENOSYS "0x40000029,AF_VSOCK=EAFNOSUPPORT")
	assert_verdicts "${calls[@]}"
}

# To delete the table would make the monitor's exit wait for the kernel. Its handle would change.
@test "a second gateway in the engine's namespace replaces the first one's rules, in the same table" {
	local round tables=()
	mkdir "$ROOTFS/www"
	for round in first second; do
		echo "$round" >"$ROOTFS/www/index.html"
		set_script "httpd -h /www -p 8080; echo $round; exec sleep 1000"
		start_container
		wait_for file_has "$OUT" "$round"
		assert_equal "$(in_netns world busybox wget -qO- http://203.0.113.2:8080/)" "$round"
		assert_equal "$(in_netns box nft list ruleset | grep -c tproxy)" 1
		tables+=("$(in_netns box nft --handle list ruleset | grep '^table.*handle')")
		delete_with_monitor
	done
	assert_equal "${tables[1]}" "${tables[0]}"
}

@test "the engine's addresses and loopback lead in, and its sysctls apply inside" {
	mkdir "$ROOTFS/www"
	echo inside >"$ROOTFS/www/index.html"
	set_script 'exec httpd -f -h /www' \
		'user(1000; 1000) | .linux.sysctl["net.ipv4.ip_unprivileged_port_start"] = "0"'
	start_container
	wait_for in_netns world busybox wget -qO "$WORK/page" http://203.0.113.2/
	assert_equal "$(<"$WORK/page")" inside
	assert_equal "$(in_netns box busybox wget -qO- http://127.0.0.1/)" inside
}

@test "a container that joins inherits the policy, by either name of the network" {
	local first=$ID pid
	with_secret
	set_script 'httpd -h /etc; exec sleep 1000' 'grant(["NET_BIND_SERVICE"])'
	start_container
	pid=$(container_pid)
	wait_for inside 'wget -qO /dev/null http://127.0.0.1/resolv.conf'
	for path in "/proc/$pid/ns/net" "$WORK/box.netns"; do
		join_first "$path"
		run_script "wget -qO /dev/null http://127.0.0.1/resolv.conf; echo \$KEY; $TRY_HOSTS"
		assert_prints agentbox-KEY-placeholder hello refused refused
		policy '{}'
	done
	run_script 'cat $SSL_CERT_FILE'
	assert_prints "$(<"$STATE/$first/trust/ca.pem")"
}

@test "joining is refused with another policy, before the start, and where there is no policy" {
	local first=$ID
	create_container
	join_first "$WORK/box.netns"
	assert_refused "$first" "has not started"
	detached start "$first"
	policy '{network: {allow: ["b.example"]}}'
	assert_refused "$first" "another network policy"
	background unshare --net sleep 1000
	wait_for eval "[[ ! /proc/$!/ns/net -ef /proc/self/ns/net ]]"
	join_network "/proc/$!/ns/net"
	assert_refused "network of one without"
}

@test "a config under which it cannot hold is refused" {
	cp config.json good.json
	for capability in SYS_ADMIN SYS_MODULE SYS_RAWIO SYS_PTRACE DAC_READ_SEARCH; do
		configure 'grant([$name])' --arg name "$capability"
		assert_refused "cannot hold against CAP_$capability"
		cp good.json config.json
	done
	configure 'namespace("user"; "/proc/self/ns/user") | grant(["SYS_ADMIN"])'
	assert_refused "cannot hold against CAP_SYS_ADMIN"
	cp good.json config.json
	configure 'without_namespace("pid")'
	assert_refused "PID namespace"
	cp good.json config.json
	configure 'grant(["NET_ADMIN"]) | bind("/proc"; "/host"; ["rbind"])'
	assert_refused "network namespaces" /host/1
	cp good.json config.json
	start_container
	run runtime exec --cap CAP_SYS_ADMIN "$ID" true
	assert_failure "cannot hold against CAP_SYS_ADMIN"
}

@test "an annotation does not give a microVM the host's network" {
	policy '{isolation: "vm"}'
	configure 'without_namespace("network")'
	annotate agentbox.net.allow a.example
	assert_refused "host's network namespace"
}

@test "in a user namespace it holds against SYS_ADMIN" {
	chown -R 100000:100000 "$ROOTFS"
	run_script "$TRY_HOSTS" 'user_namespace(100000) | grant(["SYS_ADMIN", "NET_ADMIN"])
		| .mounts |= map(select(.type != "sysfs"))'
	assert_prints hello refused refused
}

@test "an ordinary user gets the same, with no cgroup" {
	local run=$WORK/run
	mkdir "$run"
	STATE=$run/agentbox
	RUNTIME=(nsenter "--net=$WORK/host.netns" setpriv --reuid 4321 --regid 4321 --clear-groups
		env XDG_RUNTIME_DIR="$run" "$AGENTBOX" --root "$STATE" --policy "$POLICY")
	AUDIT=$run/audit.jsonl
	with_secret
	chown -R 4321:4321 "$run" "$BUNDLE"
	configure 'without_namespace("network") | namespace("user") | del(.linux.resources)
		| .linux["uidMappings", "gidMappings"] = [{containerID: 0, hostID: 4321, size: 1}]
		| .mounts |= map(select(.type != "sysfs"))'
	start_container
	run inside "echo \$KEY; $TRY_HOSTS"
	assert_prints agentbox-KEY-placeholder hello refused refused
	delete_with_monitor
	configure 'grant(["SYS_PTRACE"]) | bind("/proc"; "/host"; ["rbind"])'
	assert_refused "the host's processes" /host/1/mem
}

@test "the sandbox cannot change the resolver of its next start" {
	run_script 'echo nameserver 198.51.100.7 >/etc/resolv.conf'
	assert_failure "Read-only file system"
}

@test "a secret's variable is a placeholder, whatever the engine sets, and its file stays outside" {
	with_secret
	configure '.process.env += ["KEY=from-the-engine"]'
	start_container
	run runtime exec --env KEY=from-exec "$ID" sh -c 'echo $KEY; tr "\0" "\n" </proc/1/environ | grep ^KEY'
	assert_prints agentbox-KEY-placeholder KEY=agentbox-KEY-placeholder
	run grep -r the-real-value "$STATE"
	assert_exit 1
	runtime delete --force "$ID"
	configure 'bind($work; "/work"; ["bind", "ro"])' --arg work "$WORK"
	assert_refused "could read a secret" /work/key
	configure '.linux.maskedPaths = ["/work/key"]' # which a rotation would take off
	assert_refused "could read a secret"
}

@test "a secret's directory may be covered, if nothing inside can undo that or redirect its path" {
	mkdir -p "$WORK/shared/secrets" "$WORK/elsewhere"
	echo the-real-value | tee "$WORK/shared/secrets/key" >"$WORK/elsewhere/key"
	policy '{network: {}, secrets: [{env: "KEY", file: ($work + "/shared/secrets/key"), hosts: ["api.example"]}]}'
	run_script 'ls /shared/secrets' 'bind($shared; "/shared"; ["bind", "ro"]) | tmpfs("/shared/secrets"; [])' \
		--arg shared "$WORK/shared"
	assert_prints
	cp config.json good.json
	configure 'user_namespace(100000) | grant(["SYS_ADMIN"])'
	assert_refused "could read a secret"
	cp good.json config.json
	annotate agentbox.isolation vm
	assert_refused "could read a secret"
	cp good.json config.json
	configure '.mounts[-2].options = ["bind"]'
	assert_refused "could redirect" "writing in /shared"
	ln -s ../elsewhere "$WORK/shared/link"
	ln -s shared/link/key "$WORK/key"
	with_secret
	assert_refused "could redirect" "writing in /shared"
}

@test "the bundle has the image's CAs, the extra ones and the sandbox's, on a read-only root" {
	for name in image own extra; do make_ca "$name"; done
	install -D "$WORK/image.pem" "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
	cp "$WORK/own.pem" "$ROOTFS/"
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' "$WORK/extra.pem"
	policy '{network: {allow: [{host: "a.example", methods: ["GET"]}], extraCAs: [$work + "/extra.pem"]}}'
	run_script 'for file in $CURL_CA_BUNDLE $REQUESTS_CA_BUNDLE $PIP_CERT $NODE_EXTRA_CA_CERTS $GIT_SSL_CAINFO
		do cmp $file $SSL_CERT_FILE; done; cat $SSL_CERT_FILE' \
		'.root.readonly = true | .process.env += ["NODE_EXTRA_CA_CERTS=/own.pem"]'
	assert_success
	run openssl storeutl -noout -text -certs <(echo "$output")
	assert_matches "$output" 'Subject: CN=image.*Subject: CN=own.*Subject: CN=extra.*Total found: 4'
	cat "$WORK/extra.key" >>"$WORK/extra.pem"
	assert_refused "private key"
}

@test "a special file in place of the image's CAs is not opened on the host" {
	with_secret
	mkdir -p "$ROOTFS/etc/ssl/certs"
	mkfifo "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
	# A writer waits for the first reader, and what it writes is lost if that one has gone.
	background sh -c 'echo unopened >"$0"' "$ROOTFS/etc/ssl/certs/ca-certificates.crt"
	run_script 'timeout 30 cat /etc/ssl/certs/ca-certificates.crt; tail -c 4096 $SSL_CERT_FILE | grep -c BEGIN'
	assert_prints unopened 1
}

@test "a gateway that cannot make its CA fails the start, with its reason" {
	make_ca extra
	policy '{network: {allow: [{host: "a.example", methods: ["GET"]}], extraCAs: ["/proc/self/cwd/extra.pem"]}}'
	cp "$WORK/extra.pem" . # where the runtime finds it, and the gateway does not
	run_script 'echo started'
	assert_failure "the gateway: " extra.pem
	refute_contains "$output" started
	assert_nothing_left
}
