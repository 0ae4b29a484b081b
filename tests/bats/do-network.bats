#!/usr/bin/env bats
# `agentbox do` with a network, and with a time limit. The "host" and the "world" are network
# namespaces of the test's own, and every name leads to the world.
# shellcheck disable=SC2016 # scripts in single quotes are for the sandbox
# shellcheck disable=SC2030,SC2031 # each test has its own variables
# bats file_tags=unlike-runc

load network
load 'do'

# As under systemd-resolved, /etc/resolv.conf is a link to a place that the sandbox does not have.
setup() {
	setup_sandbox
	new_netns host
	new_netns world
	in_netns world ip -batch - <<-EOT
		link add eth0 up type veth peer eth0 netns $WORK/host.netns
		address add 198.51.100.7/24 dev eth0
	EOT
	host_ip 'address add 198.51.100.2/24 dev eth0' 'link set eth0 up'
	background nsenter "--net=$WORK/host.netns" "$(support wire)" dns 127.0.0.53 53
	wait_for eval 'in_netns host ss -Huln | grep -q :53'
	mkdir "$WORK/etc"
	echo 'nameserver 127.0.0.53' >"$WORK/resolv.conf"
	ln -s "$WORK/resolv.conf" "$WORK/etc/"
	AS_USER=(nsenter "--net=$WORK/host.netns" unshare --mount
		sh -c 'mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && exec "$@"' "$WORK/etc" "${AS_USER[@]}")
	outside 'mkdir ~/www; echo hello >~/www/index.html'
}

# serve NETNS PORT [PEM]: its log is $WORK/PORT.log.
serve() {
	background nsenter "--net=$WORK/$1.netns" python3 "$SUITE/support/registry.py" "$HOME/www" "${@:2}" >"$WORK/$2.log"
	wait_for file_has "$WORK/$2.log" listening
}

# As a company's registry: with a certificate that only ~/certs/ca.pem vouches for.
serve_registry() {
	outside 'mkdir ~/certs; cd ~/certs; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
		-subj /CN=registry.example -addext subjectAltName=DNS:registry.example -keyout key.pem -out ca.pem 2>/dev/null
		cat ca.pem >>key.pem'
	serve world 443 "$HOME/certs/key.pem"
}

@test "--allow opens one host, and the others are named on exit with their flag" {
	serve world 80
	sandboxed --allow registry.example 'curl -s registry.example; for i in 1 2; do curl -s other.example || echo refused; done
		curl -s registry.example:8080 || echo refused'
	assert_success
	assert_equal "${lines[*]:0:4}" 'hello refused refused refused'
	assert_equal "$(grep -o 'add --allow .*' <<<"$output" | xargs)" \
		'add --allow other.example add --allow registry.example:8080'
	nothing_is_left
	assert_equal "$(find ~/.local/state -name 'do-*')" ''
}

@test "--host-port reaches a server on the host's loopback, and no other" {
	serve host 5432
	serve host 6379
	sandboxed --host-port 5432 --host-port 5432:15432 'curl -s localhost:5432 localhost:15432; curl -s localhost:6379'
	assert_failure $'hello\nhello'
	assert_equal "$(<"$WORK/6379.log")" listening
	sandboxed --vm --host-port 5432 true
	assert_failure "a microVM cannot have the host's port 5432"
}

@test "--publish reaches a server on the sandbox's loopback" {
	outside 'echo inside >index.html'
	start_sandbox --publish 3000 'python3 -u -m http.server --bind 127.0.0.1 3000'
	reached Serving
	run as_user curl -s localhost:3000
	assert_prints inside
	sandboxed --publish 3000 true
	assert_exit 125
	assert_contains "$output" 3000
}

@test "--secret reaches its host, and neither the sandbox nor a disk" {
	serve_registry
	AS_USER+=(API_KEY=hunter2 CURL_CA_BUNDLE="$HOME/certs/ca.pem")
	start_sandbox --secret API_KEY=registry.example \
		'env; curl -sS -H "Authorization: Bearer $API_KEY" https://registry.example/; curl -s other.example || pause asked'
	reached asked
	assert_equal "$(grep -rls hunter2 "$HOME" "$WORK/run" "$OUT")" ''
	assert_contains "$(<"$WORK/443.log")" '/ Bearer hunter2'
}

@test "the caller's proxy, with its password and exceptions, is the gateway's upstream" {
	serve world 80
	printf '%s\n' 'Port 3128' 'Listen 127.0.0.1' 'BasicAuth ada hunter-2' 'LogLevel Connect' >"$WORK/proxy.conf"
	mount --mkdir --bind "$("$SUITE/../lab/servers.sh")" "$WORK/servers"
	background "${AS_USER[@]}" "$WORK/servers/bin/tinyproxy" -d -c "$WORK/proxy.conf" >"$WORK/proxy.log"
	wait_for as_user curl -so /dev/null localhost:3128
	AS_USER+=(https_proxy=http://ada:hunter%2d2@127.0.0.1:3128/ 'no_proxy=localhost, .example')
	sandboxed --allow registry.example 'curl -s registry.example; env | grep -i proxy || true'
	assert_prints hello
	refute_contains "$(<"$WORK/proxy.log")" registry.example
	AS_USER+=(no_proxy=)
	sandboxed --allow registry.example 'curl -s registry.example'
	assert_prints hello
	wait_for file_has "$WORK/proxy.log" registry.example
}

@test "pip keeps the user's index and CA, without the password" {
	serve_registry
	outside 'mkdir -p ~/www/simple/demo ~/.config/pip ~/wheel/demo-1.dist-info; cd ~/wheel; echo "print(\"from demo\")" >demo.py
		printf "Metadata-Version: 2.1\nName: demo\nVersion: 1\n" >demo-1.dist-info/METADATA; touch demo-1.dist-info/RECORD
		printf "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n" >demo-1.dist-info/WHEEL
		python3 -m zipfile -c ~/www/simple/demo/demo-1-py3-none-any.whl *'
	printf '[global]\r\nindex-url = https://ada:hunter2@registry.example/none\r\nextra-index-url =\r\n  https://hunter2@registry.example/simple\r\nproxy = http://ada:hunter2@x\r\ncert: %s\r\n' \
		~/certs/ca.pem >~/.config/pip/pip.conf
	sandboxed --allow registry.example 'python3 -m pip install -q --disable-pip-version-check --target lib demo
		PYTHONPATH=lib python3 -m demo; ls ~/certs; grep -r hunter2 ~ || true'
	assert_prints 'from demo' ca.pem
	assert_contains "$(<"$WORK/443.log")" '/simple/demo/ None'
}

@test "npm keeps the user's registries and CA, without the token" {
	serve_registry
	outside 'mkdir ~/package; cd; echo "{\"name\": \"demo\", \"version\": \"1.0.0\"}" >package/package.json
		echo "console.log(\"from demo\")" >package/index.js; tar czf www/demo.tgz package; echo {} >code/project/package.json'
	jq '{name, "dist-tags": {latest: .version}, versions: {(.version): (. + {dist: {tarball: "https://registry.example/demo.tgz"}})}}' \
		~/package/package.json >~/www/demo
	printf '%s\n' 'registry=https://${MIRROR}/' '@corp:registry="https://hunter2@registry.example/corp"' \
		'//registry.example/:_authToken=hunter2' '_auth = hunter2' "cafile=$HOME/certs/ca.pem" >~/.npmrc
	AS_USER+=(MIRROR=registry.example)
	sandboxed --allow registry.example 'npm install --silent --no-audit --no-update-notifier demo; node -e "require(\"demo\")"
		grep corp ~/.npmrc; grep -r hunter2 ~ || true'
	assert_prints 'from demo' '@corp:registry="https://registry.example/corp"'
	assert_contains "$(<"$WORK/443.log")" '/demo None'
}

@test "a policy in the workspace applies, and the sandbox cannot change it" {
	serve world 80
	outside 'mkdir conf; ln -s conf link; cat >conf/policy.json' <<<'{"network": {"allow": ["registry.example"]}}'
	sandboxed --policy link/policy.json true
	assert_failure 'a link that a sandbox can change'
	sandboxed --policy conf/policy.json 'curl -s registry.example
		mv conf old || rm conf/policy.json || echo {} >conf/policy.json'
	assert_failure hello busy Read-only
}

@test "a policy whose secret lies in the workspace is refused" {
	outside 'echo hunter2 >key'
	jq -n --arg key "$PWD/key" '{secrets: [{env: "KEY", file: $key, hosts: ["api.example"]}]}' >policy.json
	sandboxed --policy policy.json 'cat key'
	assert_exit 125
	assert_contains "$output" 'could read a secret'
}

@test "--timeout ends the command with 124, and leaves a quick one its own status" {
	sandboxed --timeout 1s 'trap "echo terminated; exit 0" TERM; sleep 1000 & wait'
	assert_exit 124
	assert_contains "$output" terminated
	sandboxed --timeout 10m 'exit 3'
	assert_exit 3
	nothing_is_left
}

@test "a sandbox with a gateway leaves nothing when agentbox is killed" {
	start_sandbox --allow registry.example 'pause ready'
	reached ready
	kill_sandbox
}
