#!/usr/bin/env bats
# `policy check`, `audit` and the example policies. No container runs.
# bats file_tags=unlike-runc

load helpers
load throwaway

setup() {
	EXAMPLES=${AGENTBOX%/bin/*}/share/agentbox/policies
	BACKGROUND=()
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	((${#BACKGROUND[@]} == 0)) || kill "${BACKGROUND[@]}"
	drop_throwaways
}

check() {
	run "$AGENTBOX" policy check "$@"
}

# line ID MEMBERS: one of the log's.
line() {
	echo "{\"v\":1,\"time\":\"2030-01-02T03:04:05.678Z\",\"id\":\"$1\",$2}"
}

DENIAL='"event":"connect","host":"b.example","port":443,"verdict":"deny","reason":"no rule allows it"'

@test "policy check says which rule decides" {
	touch key
	jq -n --arg key "$PWD/key" '{network: {allow: ["*.example"], deny: ["b.example"]},
		secrets: [{env: "KEY", file: $key, hosts: ["a.example"]}]}' >policy.json
	check policy.json
	assert_prints "policy.json: valid"
	check policy.json A.example:443
	assert_prints "A.example:443: allowed (rule *.example)" "gets the secret KEY"
	check policy.json b.example:443
	assert_exit 1
	assert_equal "$output" "b.example:443: denied: a rule denies it (rule b.example)"
	check policy.json a.example:443 --address 10.0.0.1
	assert_exit 1
	assert_contains "$output" "internal address"
	check policy.json a.example
	assert_exit 2
	rm key
	check policy.json
	assert_success
	assert_contains "$output" "key does not exist"
}

@test "policy check reads a file from Windows, and names what is wrong with others" {
	printf '\xef\xbb\xbf{\r\n"network": {"allow": ["a.example"]}\r\n}\r\n' >policy.json
	check policy.json a.example:80
	assert_success
	for case in '|policy.json' '{"network": {"allow": ["a.example",]}}|policy.json' \
		'{"seccomp": "absent"}|absent.json' '{"network": {"extraCAs": ["/dev/null"]}}|no PEM certificate'; do
		echo "${case%|*}" >policy.json
		check policy.json
		assert_exit 2
		assert_contains "$output" "${case#*|}"
	done
	check /dev/zero
	assert_exit 2
}

@test "policy check refuses a damaged CA, which would spoil the container's whole bundle" {
	openssl req -x509 -newkey ed25519 -nodes -subj /CN=ca -keyout ca.key -out whole.pem 2>/dev/null
	echo "{\"network\": {\"extraCAs\": [\"$PWD/ca.pem\"]}}" >policy.json
	cat whole.pem whole.pem >ca.pem
	check policy.json
	assert_success
	for damage in 'head -n 3' 'head -c -1' 'tr \n \r'; do
		$damage <whole.pem >ca.pem
		cat whole.pem >>ca.pem
		check policy.json
		assert_failure "ca.pem has a certificate that is cut short, or lacks line feeds"
	done
}

@test "the example policies allow fetching, and nothing else" {
	local file host
	for file in "$EXAMPLES"/{python,node,git}.json; do
		for host in $(jq -r '.network.allow[].host' "$file"); do
			check "$file" "$host" --path /simple/app.git/info/refs
			assert_success
			for method in POST PUT; do
				check "$file" "$host" --method "$method" --path /simple/app.git/git-receive-pack
				assert_exit 1
			done
		done
	done
	check "$file" "$host" --method POST --path /team/app.git/git-upload-pack
	assert_success
	check "$file" "$host" --method POST --path /team/app/-/create/main/x.git/git-upload-pack
	assert_exit 1
}

@test "audit picks by verdict and id, and passes over a damaged line" {
	local long
	long=$(printf 'ab%062d' 7)
	{
		line "$long" "$DENIAL"
		echo '{"v":1,"ti'
		line ab '"event":"close","host":"a.example","port":443,"sent":5,"received":7,"secrets":["KEY"]'
	} >log
	run --separate-stderr "$AGENTBOX" audit --file log
	assert_prints "2030-01-02T03:04:05Z ab0000000000 connect deny b.example:443: no rule allows it" \
		"2030-01-02T03:04:05Z ab close a.example:443, sent 5, received 7, secret KEY"
	# shellcheck disable=SC2154 # bats sets it
	assert_contains "$stderr" "log: line 2"
	for selection in --denied ab00; do
		run --separate-stderr "$AGENTBOX" audit --file log "$selection"
		assert_prints "2030-01-02T03:04:05Z ab0000000000 connect deny b.example:443: no rule allows it"
	done
}

@test "audit finds the log of the installed policies" {
	throwaway_policies
	line box "$DENIAL" >log
	echo "{\"audit\": \"$PWD/log\"}" | tee "$POLICIES/one.json" >"$POLICIES/two.json"
	run "$AGENTBOX" audit box
	assert_contains "$output" "box connect deny"
	echo '{"audit": "/elsewhere"}' >"$POLICIES/two.json"
	run "$AGENTBOX" audit
	assert_failure "several logs" --file
}

@test "audit --follow waits for a line's end, and carries on after a rotation" {
	line first "$DENIAL" >log
	line second "$DENIAL" | head -c 20 >>log
	background "$AGENTBOX" audit --file log --follow >out 2>&1
	wait_for file_has out first
	line second "$DENIAL" | tail -c +21 >>log
	mv log log.1
	line third "$DENIAL" >log
	wait_for file_has out third
	assert_equal "$(cut -d' ' -f2 out)" $'first\nsecond\nthird'
}
