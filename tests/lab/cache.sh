# shellcheck shell=bash
# The cache of downloads and built roots. Deleting it is always safe when no test is running.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/agentbox

# cached NAME BUILDER [ARG...]: prints the path of the cache entry NAME. If there is none,
# `BUILDER ARG... DIR` fills an empty DIR, which then becomes the entry. Callers that arrive
# meanwhile wait, and an interrupted build is never taken for a finished one.
cached() {
	local entry=$CACHE/$1
	shift
	if [[ ! -d $entry ]]; then
		mkdir -p "${entry%/*}"
		(
			set -e
			flock 9
			[[ ! -d $entry ]] || exit 0
			rm -rf --one-file-system "$entry.new"
			mkdir "$entry.new"
			"$@" "$entry.new" >&2 9>&-
			mv "$entry.new" "$entry"
		) 9>"$entry.lock"
	fi
	[[ -d $entry ]] && echo "$entry"
}

apt_mirror() {
	# shellcheck disable=SC2016 # apt expands the field
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}
