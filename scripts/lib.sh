# shellcheck shell=bash
# Shared by the scripts here and by tests/run.
set -euo pipefail

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source-path=SCRIPTDIR source=../tests/lab/cache.sh
. "$TOP/tests/lab/cache.sh"

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# as_root [NAME=VALUE...] COMMAND...: root uses the caller's cache and compiler, and otherwise
# prefers Debian's programs.
as_root() {
	local sudo=()
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "run this as root, or install sudo"
		sudo=(sudo)
	fi
	mkdir -p "$CACHE"
	"${sudo[@]}" env PATH="/usr/sbin:/usr/bin:/sbin:/bin:$PATH" XDG_CACHE_HOME="${CACHE%/*}" \
		CC="$(command -v "${CC:-gcc}")" "$@"
}

# apt_install PACKAGE...: does nothing, and needs no root, if all are there.
apt_install() {
	local package missing=()
	command -v apt-get >/dev/null || die "this needs Debian's apt; elsewhere, install: $*"
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}"
	as_root apt-get -qq update
	as_root DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

# configure_in DIR OPTION...: configures an out-of-tree build. The prefix and the flags are
# compiled in, and make would not notice a change of them, so earlier objects are removed.
configure_in() {
	local dir=$1
	shift
	mkdir -p "$dir" &&
		(cd "$TOP" && ./autogen.sh) &&
		(cd "$dir" && "$TOP/configure" --quiet "$@") &&
		make_in "$dir" clean >/dev/null
}

# make_in DIR ARG...
make_in() {
	make --silent --no-print-directory -j"$(nproc)" -C "$@"
}

# install_from DIR PREFIX OPTION...: builds in DIR and installs in PREFIX.
install_from() {
	echo "Building in $1"
	configure_in "$1" --prefix="$2" "${@:3}" && make_in "$1" install >/dev/null
}
