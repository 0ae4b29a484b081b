#!/usr/bin/env bats
# Everyday programs work under a policy as they are, with no proxy settings.
# shellcheck disable=SC2016 # scripts in single quotes are for the container or for jq
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load world

make_packages() {
	mkdir -p wheel/greet-1.dist-info package www/{simple/greet,npm,debian} deb/DEBIAN
	printf '%s\n' 'Metadata-Version: 2.1' 'Name: greet' 'Version: 1' >wheel/greet-1.dist-info/METADATA
	printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' >wheel/greet-1.dist-info/WHEEL
	touch wheel/greet-1.dist-info/RECORD
	echo 'print("from pip")' >wheel/greet.py
	/usr/bin/python3 -m zipfile -c www/greet-1-py3-none-any.whl wheel/*
	echo '<a href="https://files.example.com/greet-1-py3-none-any.whl">greet</a>' \
		>www/simple/greet/index.html

	echo '{"name": "greet", "version": "1.0.0"}' >package/package.json
	echo 'console.log("from npm")' >package/index.js
	tar czf www/greet.tgz package
	jq '{name, "dist-tags": {latest: .version},
		versions: {(.version): (.dist.tarball = "https://files.example.com/greet.tgz")}}' \
		package/package.json >www/npm/greet

	printf '%s\n' 'Package: greet' 'Version: 1' 'Architecture: all' \
		'Maintainer: Tester <tester@example.com>' 'Description: from apt' >deb/DEBIAN/control
	dpkg-deb --build deb www/debian/greet.deb >/dev/null
	(cd www/debian && dpkg-scanpackages . >Packages 2>/dev/null)
}

setup_file() {
	make_world git redis
	make_packages
}

# Passed through, with the world's CA as a company's; and then with each request judged.
under_both_policies() {
	local rule
	for rule in '"*.example.com"' '{host: "*.example.com", methods: ["GET", "HEAD"]}'; do
		policy "{network: {allow: [$rule], extraCAs: [\$world + \"/ca.pem\"]}}"
		run_script "$1" 'tmpfs("/tmp"; []) | tmpfs("/root"; []) | .process.cwd = "/tmp"'
		assert_prints "$2"
	done
	assert_logged '.event == "request" and .method == "GET" and .verdict == "allow"'
}

@test "pip installs a package" {
	under_both_policies 'python3 -m pip -qq install --disable-pip-version-check --target . \
		--index-url https://index.example.com/simple greet && python3 -m greet' 'from pip'
}

@test "npm installs a package" {
	under_both_policies 'npm install --silent --no-audit --no-update-notifier \
		--registry https://index.example.com/npm/ greet && node -r greet -e ""' 'from npm'
}

@test "apt fetches a package by HTTP and by HTTPS" {
	mkdir -p "$ROOTFS"/etc/apt/{apt.conf,preferences}.d "$ROOTFS"/var/{lib/dpkg,lib/apt/lists,cache/apt}
	touch "$ROOTFS/var/lib/dpkg/status"
	echo 'APT::Sandbox::User "root";' >"$ROOTFS/etc/apt/apt.conf"
	under_both_policies 'for scheme in http https; do
			echo "deb [trusted=yes] $scheme://deb.example.com/debian ./" >/etc/apt/sources.list
			rm -f *.deb
			apt-get -qq update && apt-get -qq download greet
		done && dpkg-deb --field greet*.deb Description' 'from apt'
	was_served 'https deb.example.com GET /debian/./greet.deb 200'
}

PUSH='cd project; git -c user.name=T -c user.email=t@example.com commit -qm x --allow-empty
	git push -q origin main:pushed'

@test "git clones and pushes by HTTPS and by SSH" {
	policy '{network: {allow: ["git.example.com", "git.example.com:22"],
		extraCAs: [$world + "/ca.pem"]}}'
	cp "$WORLD/ssh.key" "$ROOTFS"
	run_script "cd /tmp; git clone -q https://git.example.com/project.git; cat project/README
		($PUSH-by-https); rm -rf project
		export GIT_SSH_COMMAND='ssh -q -i /ssh.key -o StrictHostKeyChecking=no'
		git clone -q root@git.example.com:$WORLD/git/project.git; cat project/README
		$PUSH-by-ssh"
	assert_prints cloned cloned
	git -C "$WORLD/git/project.git" branch -D pushed-by-{https,ssh}
}

@test "under the example policy for git, a clone works and a push fails" {
	policy "$(sed 's/github\.com/git.example.com/; s|/\*/\*|/*|' "$SUITE/../../policies/git.json")
		| del(.limits) | .network.extraCAs = [\$world + \"/ca.pem\"]"
	run_script "cd /tmp; git clone -q https://git.example.com/project.git; cat project/README; $PUSH"
	assert_failure cloned 403
	assert_logged '.verdict == "deny" and .path == "/project.git/git-receive-pack"'
	assert_equal "$(git -C "$WORLD/git/project.git" branch --list 'pushed*')" ''
}

@test "a database client works by name and by address" {
	allow db.example.com:6379 10.0.0.5:6379
	run_script 'redis-cli -h db.example.com set colour green; redis-cli -h 10.0.0.5 get colour'
	assert_prints OK green
}
