#!/usr/bin/env bats
# From a git URL, from the tarball and from the Debian packages, agentbox installs outside the
# checkout and runs a container under Docker. /usr and /etc are throwaway overlays.
#
# Each way needs one build, and `make distcheck` one more. All but the packages' are unoptimised.
# The guest kernel comes from the cache: run src/guest/kernel/build first.

load ../engines/helpers
load ../throwaway

# The clone is of a repository that holds the checkout as it is now, committed or not.
setup_file() {
	local top=$BATS_TEST_DIRNAME/../../.. origin=$BATS_FILE_TMPDIR/origin
	export CLONE=$BATS_FILE_TMPDIR/clone MAKEFLAGS
	MAKEFLAGS="-s -j$(nproc)"
	git init -q "$origin"
	git -C "$top" ls-files -z --cached --others --exclude-standard |
		tar -C "$top" --null --ignore-failed-read -cT - | tar -C "$origin" -x --no-same-owner
	git -C "$origin" add --force .
	git -C "$origin" -c user.name=test -c user.email=test@example.com commit -qm test
	git clone -q "file://$origin" "$CLONE"
	cd "$CLONE" || return
	./autogen.sh
	./configure --quiet CFLAGS=-O0
	make dist
}

setup() {
	throwaway /usr
	throwaway /etc
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	teardown_file
	cd /
	drop_throwaways
}

# assert_runs_under_docker PROGRAM: the lab's own entry is taken out, so the name is install's.
assert_runs_under_docker() {
	local config
	AGENTBOX=$1 start_engine docker
	config=$LAB/docker/daemon.json
	jq 'del(.runtimes)' "$config" >bare.json
	mv bare.json "$config"
	engine enter "$1" install docker --config "$config"
	engine enter kill -HUP "$(<"$LAB/docker/docker.pid")"
	wait_for prints "$1-vm" cli info --format '{{(index .Runtimes "agentbox-vm").Path}}'
	run cli run --rm --runtime=agentbox "$BUSYBOX" echo hello
	assert_prints hello
	engine enter "$1" doctor
	engine enter man -w agentbox-install
}

@test "from a git URL" {
	make -C "$CLONE" install
	assert_equal "$(git -C "$CLONE" status --porcelain)" ""
	mount -t tmpfs throwaway "$CLONE"
	assert_runs_under_docker /usr/local/bin/agentbox
}

@test "from the tarball, which holds every tracked file and needs no autotools" {
	mkdir source
	tar -C source --strip-components=1 -xf "$CLONE"/agentbox-*.tar.gz
	git -C "$CLONE" ls-files -z | xargs -0 -I{} cmp "$CLONE/{}" "source/{}"
	(cd source && ./configure --quiet CFLAGS=-O0 && make install {AUTOMAKE,AUTOCONF,ACLOCAL}=false)
	rm -r source
	assert_runs_under_docker /usr/local/bin/agentbox
}

@test "make distcheck passes" {
	make -C "$CLONE" distcheck DISTCHECK_CONFIGURE_FLAGS='--quiet CFLAGS=-O0'
}

@test "from the packages, which are lintian-clean and leave nothing when purged" {
	local profile=/etc/apparmor.d/agentbox
	DEB_BUILD_OPTIONS=nocheck make -C "$CLONE" deb
	lintian --allow-root --fail-on error,warning "$CLONE"/deb/*.changes
	throwaway /var
	ln -sf /bin/false /usr/bin/aa-enabled # or the profile would go into the host's kernel
	rm -f /etc/apparmor.d/abi/4.0 /etc/dpkg/dpkg.cfg.d/* # a slim image's leave the manual out
	dpkg --install "$CLONE"/deb/agentbox{,-guest-kernel}_*.deb
	assert_runs_under_docker /usr/bin/agentbox
	run dpkg --search /usr/libexec/agentbox/{guest/vmlinux,hooks/bridge} \
		/usr/share/{agentbox/seccomp/agent.json,bash-completion/completions/agentbox}
	assert_equal "$(cut -d: -f1 <<<"$output" | xargs)" "agentbox-guest-kernel agentbox agentbox agentbox"
	cmp /usr/libexec/agentbox/guest/vmlinux "$("$CLONE/src/guest/kernel/build")"

	# The profile is for a host with AppArmor 4 only.
	[[ ! -L $profile ]]
	touch /etc/apparmor.d/abi/4.0
	dpkg --install "$CLONE"/deb/agentbox_*.deb
	assert_contains "$(<"$profile")" '"/usr/bin/agentbox"'

	dpkg --purge agentbox agentbox-guest-kernel
	assert_equal "$(find /etc /usr/{bin,libexec,share} -maxdepth 3 -name 'agentbox*')" ""
}
