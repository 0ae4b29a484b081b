#!/usr/bin/env bats
# Docker's networks around microVMs. The engine's own address, 192.0.2.1, is also its name server.
# shellcheck disable=SC2016 # scripts in single quotes are for the container

load ../engines/helpers

setup_file() {
	start_engine docker
	cp "$(support wire)" "$LAB/wire"
	engine enter setsid -f "$LAB/wire" dns 192.0.2.1 53 </dev/null >/dev/null 2>&1
}

@test "docker: the bridge, and a published port through DNAT and through the proxy" {
	client run -d -p 7000:7000 -p 7000:7000/udp -v "$LAB/wire:/wire" "$BUSYBOX" /wire serve :: 7000
	wait_for prints 192.0.2.1 engine enter "$LAB/wire" tcp 192.0.2.1 7000
	prints 192.0.2.1 engine enter "$LAB/wire" udp 192.0.2.1 7000
	prints 172.17.0.1 engine enter "$LAB/wire" tcp 127.0.0.1 7000
	prints 172.17.0.1 engine enter "$LAB/wire" udp 127.0.0.1 7000
}

@test "docker: a user-defined network gives its MTU, IPv6, containers' names and outside names" {
	cli network create --ipv6 --subnet fd07::/64 -o com.docker.network.driver.mtu=1300 "$NAME"
	client run -d --network "$NAME" --ip6 fd07::80 "$BUSYBOX" httpd -f -h /www
	wait_for prints hello fetch 'http://[fd07::80]/'
	# The last query is for a.test, over TCP; an answer ends with the address.
	run cli run --runtime=agentbox --rm --network "$NAME" "$BUSYBOX" sh -ec '
		cat /sys/class/net/eth0/mtu
		wget -qO- "http://$0/"
		nslookup -type=a outside.test | grep -o 198.51.100.7
		mkfifo /dev/query
		exec 3<>/dev/query
		printf "\0\30\0\1\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1" >&3
		nc 127.0.0.11 53 <&3 | tail -c 4 | od -An -tu1 | xargs' "$NAME"
	assert_prints 1300 hello 198.51.100.7 "198 51 100 7"
}

@test "docker: --network none has only the loopback, and --network host is refused" {
	run client run --rm --network none "$BUSYBOX" sh -c 'ip -o address | cut -d" " -f2 | uniq'
	assert_prints lo
	run client run --rm --network host "$BUSYBOX" true
	assert_failure "a microVM cannot share the host's network namespace"
}
