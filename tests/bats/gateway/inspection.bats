#!/usr/bin/env bats
# Where the gateway ends TLS: secrets, and rules on methods and paths.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load world

VALUE='sk-live/0123456789abcdef+x'
STARS=${VALUE//?/*}
KEY='-H "X-Api-Key: $API_KEY"'

setup_file() {
	make_world origin git
}

# with_secret [FILTER]
with_secret() {
	echo "$VALUE" >"$WORK/secret"
	policy '{network: {allow: ["*.example.com", "*.example.org"], extraCAs: [$world + "/ca.pem"]},
		secrets: [{env: "API_KEY", file: ($work + "/secret"),
			hosts: ["api.example.com", "api.example.com:80", "api.example.org"]}]}'" | ${1:-.}"
}

@test "curl, Python, Node and git send the placeholder, and the server gets the secret" {
	with_secret
	cat >"$ROOTFS/fetch.py" <<-'EOF'
		import os, urllib.request as http
		key = {"X-Api-Key": os.environ["API_KEY"]}
		print(http.urlopen(http.Request("https://api.example.com/?python", headers=key)).status)
	EOF
	run_script "curl -sS $KEY https://api.example.com/?curl; python3 /fetch.py"'
		node -e "fetch(\"https://api.example.com/?node\", {headers: {\"X-Api-Key\": process.env.API_KEY}})
			.then(response => console.log(response.status))"
		git -c http.extraHeader="X-Api-Key: $API_KEY" clone -q https://api.example.com/project.git /tmp/p'
	assert_prints hello 200 200
	for path in '/?curl' '/?python' '/?node' /project.git/git-upload-pack; do
		was_served "$path 200 authorization=- key=$VALUE"
	done
	assert_logged '.event == "request" and .path == "/" and .secrets == ["API_KEY"]'
	assert_logged '.event == "close" and .secrets == ["API_KEY"] and .sent > 0'
}

@test "it is swapped inside Bearer and Basic credentials" {
	with_secret
	run_script 'curl -sS --oauth2-bearer "$API_KEY" https://api.example.com
		curl -sS -u "user:$API_KEY" https://api.example.com'
	assert_prints hello hello
	was_served "authorization=Bearer $VALUE "
	was_served "authorization=Basic $(printf %s "user:$VALUE" | base64) "
}

@test "it goes to no other host, nor by plain HTTP, nor in a path or a body" {
	with_secret
	run_script "curl -sS $KEY https://www.example.com http://api.example.com"'
		curl -sS "https://api.example.com/?$API_KEY"
		echo "$API_KEY" | curl -sS -T - https://api.example.com/upload/body
		curl -sS -H "Host: www.example.com" '"$KEY https://api.example.com"
	assert_prints hello hello hello 'agentbox: api.example.com: its Host header is www.example.com'
	was_served /upload/body
	refute_contains "$(served; cat "$WORLD/www/upload/body")" "$VALUE"
}

@test "other hosts keep their certificates, and each sandbox has a CA of its own" {
	with_secret
	script='for host in www api; do
			openssl s_client -connect $host.example.com:443 </dev/null 2>&1 | grep ^issuer | tr -d " "
		done'
	run_script "$script"'; cp $SSL_CERT_FILE /first.pem'
	assert_prints issuer=CN=world-ca issuer=O=agentboxsandboxCA
	refute_contains "$(<"$ROOTFS/first.pem")" PRIVATE
	run_script 'curl -sS --cacert /first.pem https://api.example.com'
	assert_failure 'certificate'
}

@test "a server with an unknown CA or another name's certificate gets nothing" {
	with_secret
	run_script "curl -sS $KEY https://api.example.org"
	assert_prints 'agentbox: api.example.org: the server: certificate: hostname mismatch'
	with_secret 'del(.network.extraCAs)'
	run_script "curl -sS $KEY https://api.example.com"
	assert_contains "$output" 'the server: certificate: unable to get local issuer'
	assert_logged '.event == "close" and (.error // "" | test("hostname mismatch")) and .sent == 0'
	assert_equal "$(served)" ''
}

@test "an echo is masked in headers and bodies, byte by byte, and in common encodings" {
	with_secret
	start_container
	run_inside "curl -sS --compressed -w '%header{x-echo}' $KEY https://api.example.com/origin/echo"
	assert_prints "$STARS $STARS"
	run_inside "curl -sS $KEY https://api.example.com/origin/drip"
	assert_prints "<$STARS>sk-"
	run_inside "curl -sS $KEY https://api.example.com/origin/encoded | grep -c '[*]\{16\}'"
	assert_prints 7
	run_inside 'curl -sS -u "user:$API_KEY" https://api.example.com/origin/echo'
	assert_matches "$output" '^ Basic dXNlcjp[*]{32,}.?=*$'
	run_inside "curl -sS $KEY https://api.example.com/origin/gzip"
	assert_contains "$output" 'it is compressed, so a secret in it could not be masked'
}

@test "a host's responses reveal nothing about another host's secret" {
	echo other-value >"$WORK/other"
	with_secret '.secrets += [{env: "OTHER", file: ($work + "/other"), hosts: ["b.example.com"]}]'
	echo "$VALUE other-value" >"$WORLD/www/guesses"
	run_script 'curl -sS https://api.example.com/guesses https://b.example.com/guesses'
	assert_prints "$STARS other-value" "$VALUE ***********"
}

@test "the value is in neither the sandbox's memory, the state nor the log" {
	with_secret
	set_script 'reply=$(curl -sS '"$KEY"' https://api.example.com/origin/echo); echo done; sleep 1000; :'
	start_container
	wait_for file_has "$OUT" "done"
	pid=$(container_pid)
	while IFS=' -' read -r start end mode _; do
		[[ $mode != rw* ]] || dd "if=/proc/$pid/mem" status=none iflag=skip_bytes,count_bytes bs=1M \
			skip=$((16#$start)) count=$((16#$end - 16#$start))
	done <"/proc/$pid/maps" >"$WORK/memory"
	grep -qF "$STARS" "$WORK/memory"
	run grep -rlF "$VALUE" "$WORK/memory" "$STATE" "$AUDIT" "$ROOTFS"
	assert_exit 1
}

@test "a rotated file takes effect at once, and the old value stays masked" {
	with_secret
	start_container
	inside "curl -sS $KEY https://api.example.com"
	printf '\xef\xbb\xbfsecond-value\r\n' >"$WORK/new"
	mv "$WORK/new" "$WORK/secret"
	echo "$VALUE second-value" >"$WORLD/www/both"
	run_inside "curl -sS $KEY https://api.example.com/both"
	assert_prints "$STARS ************"
	was_served '/both 200 authorization=- key=second-value'
	rm "$WORK/secret"
	run_inside "curl -sS $KEY https://api.example.com"
	assert_contains "$output" 'the file of the secret API_KEY is missing'
}

@test "a container whose secret is missing, empty or of two lines does not start" {
	with_secret
	for text in '' $'one\r\nX-Other: two'; do
		echo "$text" >"$WORK/secret"
		run_script 'echo started'
		assert_failure 'the secret API_KEY' "$WORK/secret"
		refute_contains "$output" started
	done
	rm "$WORK/secret"
	run_script 'echo started'
	assert_failure 'the secret API_KEY' 'no such file'
	assert_nothing_left
}

@test "responses stream, and large bodies, HEAD and kept connections work" {
	with_secret
	run_script 'cd /tmp; server=https://api.example.com
		curl -sSN $server/origin/events | { read -r first; echo $first; curl -sS $server/origin/release; grep .; }
		curl -sS -o large -w "%{num_connects}\n" $server/large --next -sSI -o head $server/large \
			--next -sS -T large -w "%{num_connects}\n" $server/upload/large'
	assert_prints 'data: one' 'data: two' 1 0
	cmp "$WORLD/www/large" "$WORLD/www/upload/large"
}

@test "WebSockets work, and a secret is masked across their frames" {
	with_secret
	run_script 'python3 /client.py websocket wss://api.example.com/socket
		python3 /client.py websocket ws://www.example.com/socket'
	assert_prints intact "<$STARS>" intact intact '<agentbox-API_KEY-placeholder>' intact
	was_served "/socket 101 authorization=- key=$VALUE"
}

@test "methods and paths are limited, however a request is dressed up" {
	policy '{network: {extraCAs: [$world + "/ca.pem"], allow: [
		{host: ("www.example.com", "203.0.113.10"), methods: ["GET"], paths: ["/", "/public/*", "/socket"]}]}}'
	start_container
	for server in http{,s}://{www.example.com,203.0.113.10}; do
		run_inside "try() { curl -sS --path-as-is -o /dev/null -w '%{http_code} ' \"\$@\"; }
			try $server/; try $server/large; try -T /ca.pem $server/public/x; try -X GET -d x $server/
			try $server/public/../large; try $server/public/%2e%2e/large; try $server/public/..%2flarge"
		assert_prints '200 403 403 403 403 403 403 '
	done
	run_inside 'python3 /client.py websocket wss://www.example.com/socket'
	assert_failure 'HTTP 403'
	assert_logged '.method == "PUT" and .path == "/public/x" and .verdict == "deny"'
	assert_equal "$(served | cut -d ' ' -f 3,4 | sort -u)" 'GET /'
}
