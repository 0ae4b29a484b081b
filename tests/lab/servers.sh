#!/bin/bash
# servers.sh: prints a directory in the cache that has Debian's nginx, dnsmasq, sshd, squid,
# tinyproxy, fcgiwrap and Redis, unpacked. Installing them would start them. Its bin/ has a command
# for each, which works wherever the directory is mounted. The first call needs the network.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=cache.sh
. "$(dirname "$0")/cache.sh"

PACKAGES=(nginx dnsmasq-base openssh-server squid tinyproxy-bin fcgiwrap redis-server)
PROGRAMS=(sbin/{nginx,dnsmasq,sshd,squid,fcgiwrap} bin/{tinyproxy,redis-server})

# With every library but the C library, which has to match the host's loader.
unpack_servers() {
	local package program
	mkdir -p "$1"/{apt/archives/partial,bin,root}
	apt-get -qq -o APT::Sandbox::User=root -o "Dir::Cache=$1/apt" -o Dir::State::status=/dev/null \
		-o Debug::NoLocking=true --download-only --no-install-recommends install "${PACKAGES[@]}"
	for package in "$1"/apt/archives/*.deb; do
		[[ $package == */libc6_* ]] || dpkg -x "$package" "$1/root"
	done
	rm -r "$1/apt"
	for program in "${PROGRAMS[@]}"; do
		install /dev/stdin "$1/bin/${program#*/}" <<-EOF
			#!/bin/sh
			root=\${0%/bin/*}/root lib=lib/$(uname -m)-linux-gnu
			LD_LIBRARY_PATH=\$root/usr/\$lib:\$root/\$lib exec "\$root/usr/$program" "\$@"
		EOF
	done
}

cached servers unpack_servers
