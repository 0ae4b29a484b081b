#!/usr/bin/env bats
# What leaves a sandbox under an allow-list, and what does not.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load world

setup_file() {
	make_world redis
}

@test "an allowed name is reached by HTTP and HTTPS, with the server's own certificate" {
	allow www.example.com
	run_script 'curl -sS www.example.com
		curl -sS --cacert /ca.pem -w "HTTP/%{http_version}\n" https://WWW.example.com./'
	assert_prints hello hello HTTP/2
	assert_logged '.event == "lookup" and .host == "www.example.com" and .verdict == "allow"'
	assert_logged '.event == "connect" and .port == 443 and .address == "203.0.113.10"
		and .rule == "www.example.com"'
	assert_logged '.event == "close" and .port == 443 and .sent > 0 and .received > 0'
}

@test "another name, another port and a direct address are refused, and nobody is asked" {
	allow www.example.com
	start_container
	run_inside 'curl -sS other.example.com'
	assert_failure 'Could not resolve host'
	for url in www.example.com:8080 203.0.113.10 '[2001:db8::10]' 172.17.0.1 198.18.200.1; do
		run_inside "curl -sS -H 'Host: www.example.com' '$url'"
		assert_failure
		assert_matches "$output" "reset by peer|Couldn't connect|Broken pipe|not connected"
	done
	assert_logged '.host == "other.example.com" and .verdict == "deny"'
	assert_logged '.host == "www.example.com" and .port == 8080 and .verdict == "deny"'
	assert_logged '.host == "2001:db8::10" and .verdict == "deny"'
	assert_equal "$(cat "$WORLD"/{nginx,dnsmasq}.log)" ''
}

@test "an empty list denies everything, and a deny rule beats a wildcard" {
	allow
	run_script 'curl -sS www.example.com'
	assert_failure 'Could not resolve host'
	policy '{network: {allow: ["*.example.com"], deny: ["bad.example.com"]}}'
	run_script 'curl -sS good.example.com; curl -sS bad.example.com'
	assert_failure hello 'Could not resolve host: bad.example.com'
}

@test "no query leaves, whatever its type and whichever server it is for" {
	allow '*.example.com'
	run_script 'for server in 172.17.0.1 127.0.0.11 203.0.113.10 ::1 2001:db8::10; do
			python3 /client.py lookup $server stolen.example.com
		done
		python3 /client.py lookup 172.17.0.1 stolen.example.com 16
		python3 /client.py lookup 172.17.0.1 stolen.example.org 16
		python3 /client.py lookup 172.17.0.1 "example.org\0.example.com"
		RES_OPTIONS=use-vc getent hosts by-tcp.example.com | tr -s " "'
	assert_prints '0 1' '0 1' '0 1' '0 1' '0 1' '0 0' '3 0' '3 0' '198.18.1.1 by-tcp.example.com'
	assert_equal "$(<"$WORLD/dnsmasq.log")" ''
}

@test "no packet leaves, even for root with NET_RAW and NET_ADMIN that removes the rules" {
	allow 203.0.113.10:123
	in_world nft 'table ip watch { chain in { type filter hook prerouting priority 0
		ip daddr 203.0.113.10 counter; }; }'
	run_script 'python3 /client.py escape 203.0.113.10
		nft flush ruleset
		python3 /client.py escape 203.0.113.10
		ip -brief link | cut -d " " -f 1' 'grant(["NET_RAW", "NET_ADMIN"])'
	assert_prints 'Operation not permitted'{,} sent{,,,,,} lo
	run in_world nft list table ip watch
	assert_contains "$output" 'packets 0 '
}

@test "a name that resolves to an internal address or to the host is refused" {
	allow '*'
	start_container
	for name in {mirror,loopback,engine}.example.com mapped.example.net; do
		run_inside "curl -sS $name"
		assert_failure
		assert_logged ".event == \"connect\" and .host == \"$name\"
			and .verdict == \"deny\" and (.reason | test(\"resolves to\"))"
	done
	assert_equal "$(served)" ''
}

@test "resolvesTo lets one name be internal, and opens neither the range nor other names" {
	policy '{network: {allow: [{host: "mirror.example.com", resolvesTo: ["10.0.0.0/8"]},
		"mapped.example.net"]}}'
	run_script 'curl -sS mirror.example.com
		curl -s 10.0.0.5 || echo refused; curl -s mapped.example.net || echo refused'
	assert_prints hello refused refused
}

@test "listed addresses of both families are reached, as is a name that has only IPv6" {
	allow 10.0.0.5:8080 '[2001:db8::10]' six.example.net
	run_script 'curl -sS 10.0.0.5:8080 "[2001:db8::10]" six.example.net'
	assert_prints hello hello hello
}

@test "a name or a server that is not there fails the connection, and the log says why" {
	allow missing.example.com www.example.com:81
	run_script 'curl -s missing.example.com || curl -s www.example.com:81 || echo failed'
	assert_prints failed
	assert_logged '.host == "missing.example.com" and .error == "resolve: Domain name not found"'
	assert_logged '.port == 81 and .error == "connect: Connection refused"'
}

@test "the engine's hosts file and search domains count" {
	echo '203.0.113.11 one.test two.test three.test' >hosts
	echo 'search example.org' >>resolv.conf
	allow one.test two.test short
	run_script 'curl -sS one.test two.test short; curl -sS three.test'
	assert_prints hello hello hello 'agentbox: one.test: its Host header is three.test'
}

@test "a search domain does not turn a name under a wildcard into a denied one" {
	echo 'search example.org' >>resolv.conf
	policy '{network: {allow: ["*"], deny: ["vault.example.org"]}}'
	run_script 'curl -sS vault.'
	assert_failure
	assert_logged '.host == "vault" and (.error // "" | startswith("resolve"))'
}

@test "TLS must name the allowed host, on any port, and however the ClientHello is cut up" {
	allow www.example.com www.example.com:8443
	start_container
	run_inside 'python3 /client.py split_hello www.example.com www.example.com'
	assert_prints 'shook hands'
	run_inside 'python3 /client.py split_hello www.example.com cut.example.com'
	assert_failure 'reset by peer'
	assert_logged '.reason == "its TLS handshake is for cut.example.com"'
	for port in 443 8443; do
		run_inside "curl -sSk --connect-to ::www.example.com https://bad.example.com:$port"
		assert_failure
		assert_logged ".port == $port and .reason == \"its TLS handshake is for bad.example.com\""
	done
	run_inside 'openssl s_client -noservername -connect www.example.com:443 </dev/null'
	assert_failure
	assert_logged '.reason == "its TLS handshake names no server"'
	assert_equal "$(served)" ''
}

@test "every request on a connection must have the allowed Host, on any port" {
	allow www.example.com www.example.com:8080
	start_container
	for port in 80 8080; do
		run_inside "python3 /client.py raw www.example.com $port \
			'GET / HTTP/1.1\r\nHost: www.example.com\r\n\r\nGET / HTTP/1.1\r\nHost: bad.example.com\r\n\r\n'"
		assert_matches "$output" '200 OK.*hello.*403 Forbidden.*its Host header is bad.example.com'
	done
	refute_contains "$(served)" bad.example.com
}

@test "a request that could be read in two ways never reaches the server" {
	local host='Host: www.example.com\r\n' request
	allow www.example.com
	start_container
	for request in \
		"GET / HTTP/1.1\r\n${host}Host: bad.example.com\r\n\r\n" \
		"GET http://bad.example.com/ HTTP/1.1\r\n$host\r\n" \
		"CONNECT bad.example.com:80 HTTP/1.1\r\n$host\r\n" \
		'GET / HTTP/1.0\r\n\r\n' \
		"GET / HTTP/1.1\r\n${host}Host : bad.example.com\r\n\r\n" \
		"POST / HTTP/1.1\r\n${host}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" \
		"POST / HTTP/1.1\r\n${host}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"; do
		run_inside "python3 /client.py raw www.example.com 80 '$request'"
		assert_matches "$output" '^HTTP/1.1 40[03] .*agentbox: '
	done
	run_inside 'curl -sS --http2-prior-knowledge www.example.com'
	assert_failure
	assert_logged '.reason == "it speaks neither TLS nor HTTP/1"'
	assert_equal "$(served)" ''
}

@test "large transfers arrive intact in both directions, and are counted" {
	allow www.example.com 203.0.113.10
	run_script 'cd /tmp
		for server in http://www.example.com https://www.example.com http://203.0.113.10; do
			curl -sS --cacert /ca.pem -O $server/large
			curl -sS --cacert /ca.pem -T large $server/upload/sized
			curl -sS --cacert /ca.pem -T - $server/upload/chunked <large
			curl -sS --cacert /ca.pem $server/upload/sized $server/upload/chunked | md5sum
		done'
	sum=$(cat "$WORLD"/www/large{,} | md5sum)
	assert_prints "$sum" "$sum" "$sum"
	assert_logged '.host == "203.0.113.10" and .sent > 20971520 and .received < 999'
}

@test "more lagging readers than the gateway has pipes all get their data" {
	allow 203.0.113.10
	run_script 'python3 /client.py lag 203.0.113.10 12'
	assert_prints $((20 << 20))
}

@test "5,000 connections work, in under 16 MiB" {
	allow db.example.com:6379
	set_script 'exec python3 /client.py hold db.example.com 5000' \
		'.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 6000, hard: 6000}]'
	start_container
	WAIT_SECONDS=180 wait_for test -s "$OUT"
	assert_equal "$(<"$OUT")" 5000
	own=$(awk '$1 == "RssAnon:" { print $2 }' "/proc/$(gateway_pid)/status")
	# A sanitizer keeps what has been freed.
	[[ ${ASAN_OPTIONS:-} ]] || ((own < 16 << 10)) || fail "it has $own KiB"
}

@test "connections come in by the engine's addresses and its loopback, and stay what they were" {
	allow
	echo inside >"$ROOTFS/tmp/index.html"
	cp busybox/bin/busybox "$ROOTFS"
	set_script '/busybox httpd -p 80 -h /tmp; exec /busybox httpd -f -p 127.0.0.1:81 -h /tmp' \
		'grant(["NET_BIND_SERVICE"])'
	start_container
	wait_for in_engine curl --noproxy '*' -s 127.0.0.1:81
	run in_world curl --noproxy '*' -sS 172.17.0.2 '[2001:db8:1::2]'
	assert_prints inside inside
	run in_world curl --noproxy '*' -sS 172.17.0.2:81
	assert_failure
	run in_world curl --noproxy '*' -sS 172.17.0.2:65535
	assert_logged '.port == 65535 and .event == "inbound" and .received == 0'
	run_inside 'curl -sS localhost 172.17.0.2'
	assert_prints inside inside
	assert_logged '.event == "inbound" and .host == "172.17.0.1" and .port == 80 and .sent > 0'
}
