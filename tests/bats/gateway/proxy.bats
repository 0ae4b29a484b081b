#!/usr/bin/env bats
# Behind a company's proxy.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load world

setup_file() {
	make_world squid redis
}

# behind_proxy [FILTER]
behind_proxy() {
	: >"$WORLD/squid.log"
	echo alice:wonderland >"$WORK/login"
	policy '{network: {allow: ["*.example.com", "db.example.com:6379"],
		extraCAs: [$world + "/ca.pem"],
		proxy: {url: "http://proxy.example.com:3128", credentialsFile: ($work + "/login"),
			except: ["elsewhere.example.com"]}}}'" | ${1:-.}"
}

was_proxied() {
	wait_for file_has "$WORLD/squid.log" "$1"
}

@test "HTTP, HTTPS and other protocols go through it with its login, but for the exceptions" {
	behind_proxy
	run_script 'curl -sS https://elsewhere.example.com www.example.com/ www.example.com/?again \
		https://www.example.com; redis-cli -h db.example.com ping'
	assert_prints hello hello hello hello PONG
	was_proxied 'alice GET http://www.example.com/ 200'
	was_proxied 'alice CONNECT www.example.com:443 200'
	was_proxied 'alice CONNECT db.example.com:6379 200'
	refute_contains "$(<"$WORLD/squid.log")" elsewhere
}

@test "a secret is swapped inside the tunnel" {
	echo the-real-value >"$WORK/secret"
	behind_proxy '.secrets = [{env: "KEY", file: ($work + "/secret"), hosts: ["api.example.com"]}]'
	run_script 'curl -sS -H "X-Api-Key: $KEY" https://api.example.com'
	assert_prints hello
	was_served key=the-real-value
	was_proxied 'alice CONNECT api.example.com:443 200'
}

@test "names that only the proxy can resolve work" {
	echo 'nameserver 172.17.0.77' >resolv.conf
	behind_proxy '.network.proxy.url = "http://172.17.0.1:3128"'
	run_script 'curl -sS https://www.example.com'
	assert_prints hello
}

@test "the policy still decides: the proxy is no way to other hosts or to internal ones" {
	behind_proxy
	start_container
	for arguments in mirror.example.com '-x proxy.example.com:3128 www.example.org' \
		'-x www.example.com:80 www.example.org' '-H "Host: www.example.org" www.example.com'; do
		run_inside "curl -sSf $arguments"
		assert_failure
	done
	assert_logged '.host == "mirror.example.com" and .verdict == "deny"'
	assert_equal "$(served)" ''
}

@test "a proxy that quotes the request does not give its login away" {
	behind_proxy '.network.proxy.url = "http://203.0.113.10:8080"'
	run_script 'curl -sS www.example.com/login'
	assert_matches "$output" '^You sent [*]{51}$'
}

@test "a wrong login or an absent proxy fails the connection, which never goes directly" {
	behind_proxy
	echo alice:wrong >"$WORK/login"
	run_script 'curl -sS https://www.example.com'
	assert_failure
	assert_logged '.error == "the proxy answered with status 407"'
	behind_proxy '.network.proxy.url = "http://172.17.0.1:3129"'
	run_script 'curl -sS https://www.example.com'
	assert_failure
	assert_logged '.error == "the proxy: connect: Connection refused"'
	assert_equal "$(served)" ''
}
