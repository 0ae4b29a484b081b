#!/usr/bin/env bats
# The VMM's file server, with this host's kernel as its guest. $HOST is a directory on the host,
# and $GUEST is the same directory as the guest sees it.

load helpers

build_server() {
	local src=$SUITE/../../src
	"${CC:-cc}" -O1 -D_GNU_SOURCE -Wall -Werror -I"$src" "$SUITE/support/fileserver.c" \
		"$src"/vmm/fs/*.c "$src"/base/{error,fd,memory,text}.c -lseccomp -o "$1"
}

setup() {
	once fileserver build_server
	WORK=$(mktemp -d /run/fileserver.XXXXXX)
	DISK=$BATS_TEST_TMPDIR
	HOST=$DISK/volume GUEST=$WORK/mnt/volume
	chmod 755 "$WORK"
	mkdir -m 777 "$HOST" "$WORK/mnt"
}

teardown() {
	local mount
	cd /
	while read -r mount; do
		umount --lazy "$mount"
	done < <(mounts_under "$WORK" && mounts_under "$DISK")
	rm -r "$WORK"
}

# serve [SHARE...]: mount these beside the volume, and enter the volume.
serve() {
	background "$BATS_SUITE_TMPDIR/fileserver" "$WORK/mnt" "volume:volume:$HOST" "$@" >"$WORK/counts"
	SERVER=$!
	wait_for test -d "$GUEST"
	cd "$GUEST" || return
}

# overlay LOWER: mount a writable view of it on $DISK/root.
overlay() {
	mkdir "$WORK"/{upper,work} "$DISK/root"
	mount -t overlay -o "lowerdir=$1,upperdir=$WORK/upper,workdir=$WORK/work" overlay "$DISK/root"
}

as_user() {
	setpriv --reuid 1000 --regid 1000 --groups 2000 "$@"
}

holds() {
	[[ $(cat "$1" 2>&1) == "$2" ]]
}

lists() {
	[[ $(cd "$1" && echo *) == "$2" ]]
}

# Uses more files than the server has descriptors.
crowd_out() {
	mkdir "$GUEST/crowd"
	for i in {1..600}; do echo "$i" >"$GUEST/crowd/$i"; done
}

@test "the root lists the shares and cannot be changed" {
	echo one >"$DISK/single"
	serve "file:volume:$DISK/single"
	lists "$WORK/mnt" "file volume"
	echo two >>"$WORK/mnt/file"
	holds "$DISK/single" $'one\ntwo'
	run mkdir "$WORK/mnt/new"
	assert_failure "Read-only"
}

@test "new files have the caller's ids, umask and directory's group" {
	install -d -m 2770 -g 2000 "$HOST/team"
	serve
	as_user sh -ec 'umask 027; touch file team/file; mkdir team/dir; ln -s file link; mkfifo fifo'
	cd "$HOST"
	run stat -c '%n %u:%g %a' file team/file team/dir link fifo
	assert_prints "file 1000:1000 640" "team/file 1000:2000 640" "team/dir 1000:2000 2750" \
		"link 1000:1000 777" "fifo 1000:1000 640"
}

@test "writing, truncating, allocating and chown drop privileges from a file" {
	serve
	install -m 6777 /dev/null kept
	for file in written truncated allocated given; do cp -p kept "$file"; done
	as_user sh -ec 'echo >>written; truncate -s 5 truncated; fallocate -l 5 allocated'
	chown 1000 given
	echo >>kept
	run stat -c %a {"$HOST",.}/{written,truncated,allocated,given,kept}
	assert_prints 777 777 777 777 6777 777 777 777 777 6777
	echo >capable
	setcap cap_net_raw=p capable
	assert_contains "$(getcap "$HOST/capable")" cap_net_raw
	echo >>capable
	assert_equal "$(getcap "$HOST/capable")" ""
}

@test "the calls that programs make on files work" {
	serve
	python3 "$SUITE/support/file-calls.py" "$HOST"
}

@test "open files survive unlink and rename while descriptors are short" {
	mkdir -p "$HOST/a/b"
	for file in unlinked replaced a/b/moved other; do echo "$file" >"$HOST/$file"; done
	serve
	exec 7<unlinked 8<replaced 9<a/b/moved
	rm unlinked
	mv other replaced
	mv a z
	crowd_out
	assert_equal "$(cat <&7 && cat <&8 && cat <&9)" $'unlinked\nreplaced\na/b/moved'
	exec 7<&- 8<&- 9<&-
	rm -r crowd z
	lists "$HOST" replaced
}

@test "changes on the host show in a volume and in an image" {
	mkdir -p "$DISK/image/etc"
	serve "image:image:$DISK/image"
	for pair in "$HOST:$GUEST" "$DISK/image/etc:$WORK/mnt/image/etc"; do
		host=${pair%:*} guest=${pair#*:}
		echo old | tee "$guest"/{edited,removed,replaced} >/dev/null
		cat "$guest"/*
		[ ! -e "$guest/added" ]
		echo new | tee "$host"/{added,next} >/dev/null
		echo newer >"$host/edited"
		mv "$host/next" "$host/replaced"
		rm "$host/removed"
		wait_for holds "$guest/added" new
		wait_for holds "$guest/edited" newer
		wait_for holds "$guest/replaced" new
		wait_for lists "$guest" "added edited replaced"
	done
}

@test "the host can run a program that the guest has written" {
	serve
	cp /bin/echo echo
	run "$HOST/echo" hello
	assert_prints hello
}

@test "submounts keep their own inode numbers, sizes and read-only flags" {
	for name in one two; do
		mount --mkdir -t tmpfs -o size=1m tmpfs "$HOST/$name"
		touch "$HOST/$name/file"
	done
	mount -o remount,bind,ro "$HOST/two"
	serve
	[ ! one/file -ef two/file ]
	assert_equal "$(stat -f -c %b one)" "$(stat -f -c %b "$HOST/one")"
	echo >one/file
	run touch two/file
	assert_failure "Read-only"
	sync -f one
}

@test "writing one of an image's hard links leaves the other alone" {
	mkdir "$DISK/lower"
	echo old >"$DISK/lower/a"
	ln "$DISK/lower/a" "$DISK/lower/b"
	overlay "$DISK/lower"
	serve "root:image:$DISK/root"
	cat ../root/{a,b}
	echo new >../root/b
	holds "$DISK/root/a" old
	holds "$DISK/root/b" new
}

@test "opening, closing and writing again cost no extra requests" {
	serve
	for i in {1..50}; do echo "$i" >>file; done
	cd /
	umount "$WORK/mnt"
	wait "$SERVER"
	# OPEN and FLUSH are declined once. GETXATTR comes again only when the attributes expire.
	run awk '$1 == 14 || $1 == 25 { print $2 } $1 == 16 { print $2 } $1 == 22 { print $2 < 25 }' \
		"$WORK/counts"
	assert_prints 1 50 1 1
}

@test "git, gcc, sqlite, venv and tar work in an image with a volume" {
	overlay "$("$SUITE/../lab/rootfs.sh" debian-dev)"
	mount --bind "$HOST" "$DISK/root/mnt"
	serve "root:image:$DISK/root"
	mount --rbind /dev "$WORK/mnt/root/dev"
	mount --make-rslave "$WORK/mnt/root/dev"
	run chroot "$WORK/mnt/root" env -i PATH=/usr/bin sh -e <<-'EOF'
		for place in /mnt /root; do
			cd $place
			mkdir source
			tar -cf - -C /usr/include linux | tar -xf - -C source
			echo 'int puts(const char *); int main(void) { puts("built"); }' >source/main.c
			git -C source init -q -b main
			git -C source add .
			git -C source -c user.name=a -c user.email=a@example.org commit -qm first
			git clone -q source clone
			git -C clone fsck
			diff -r /usr/include/linux clone/linux
			gcc clone/main.c && ./a.out
			python3 -m venv --without-pip venv
			venv/bin/python -c 'import sqlite3
				one, two = sqlite3.connect("db"), sqlite3.connect("db")
				one.executescript("pragma journal_mode=wal; create table t(x); insert into t values(7)")
				print(*two.execute("select x from t").fetchone())'
			rm -r source clone venv
		done
	EOF
	assert_prints built 7 built 7
}
