"""file-calls.py HOST: make calls in the working directory, which the host sees as HOST."""
import ctypes
import errno
import fcntl
import mmap
import os
import socket
import stat
import sys
from pathlib import Path

host = Path(sys.argv[1])
libc = ctypes.CDLL(None, use_errno=True)


def fails(code, call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        return error.errno == code
    return False


def rename(old, new, flags):
    return ctypes.get_errno() if libc.renameat2(-100, old, -100, new, flags) else 0


def data():
    content = os.urandom(3 << 20)
    (host / "big").write_bytes(content)
    assert Path("big").read_bytes() == content
    Path("written").write_bytes(content)
    assert (host / "written").read_bytes() == content
    source, copy = os.open("big", os.O_RDONLY), os.open("copy", os.O_RDWR | os.O_CREAT)
    assert os.copy_file_range(source, copy, 5000, 7, 1 << 20) == 5000
    os.fsync(copy)
    assert (host / "copy").read_bytes() == bytes(1 << 20) + content[7:5007]
    assert os.lseek(copy, 0, os.SEEK_DATA) == 1 << 20
    os.posix_fallocate(copy, 0, 2 << 20)
    assert (host / "copy").stat().st_size == 2 << 20
    with mmap.mmap(copy, 4096) as pages:
        pages[:6] = b"mapped"
    os.close(copy)
    assert (host / "copy").read_bytes()[:6] == b"mapped"
    Path("copy").write_text("short")
    assert (host / "copy").read_text() == "short"


def appending():
    with open("log", "ab", 0) as guest_log, open(host / "log", "ab", 0) as host_log:
        for log, text in (guest_log, b"a"), (host_log, b"b"), (guest_log, b"c"):
            log.write(text)
    assert (host / "log").read_text() == Path("log").read_text() == "abc"


def names():
    Path("a").write_text("a")
    Path("b").write_text("b")
    assert rename(b"a", b"b", 1) == errno.EEXIST
    assert rename(b"a", b"b", 2) == 0
    assert (host / "a").read_text() == Path("a").read_text() == "b"
    os.link("a", "c")
    assert os.path.samefile("a", "c") and os.stat("a").st_nlink == 2
    os.symlink("/nowhere", "link")
    os.lchown("link", 5, 6)
    os.utime("link", ns=(1, 2), follow_symlinks=False)
    status = (host / "link").lstat()
    assert (os.readlink("link"), status.st_uid, status.st_mtime_ns) == ("/nowhere", 5, 2)
    unnamed = os.open(".", os.O_TMPFILE | os.O_RDWR)
    os.write(unnamed, b"late")
    os.link(f"/proc/self/fd/{unnamed}", "named", dst_dir_fd=os.open(".", os.O_PATH))
    assert (host / "named").read_text() == "late"


def attributes():
    os.setxattr("a", "user.colour", b"red")
    assert os.getxattr(host / "a", "user.colour") == os.getxattr("a", "user.colour") == b"red"
    assert "user.colour" in os.listxattr("a")
    os.removexattr("a", "user.colour")
    assert fails(errno.ENODATA, os.getxattr, "a", "user.colour")


def locks():
    with open("a") as first, open("a") as second:
        fcntl.flock(first, fcntl.LOCK_EX)
        assert fails(errno.EAGAIN, fcntl.flock, second, fcntl.LOCK_EX | fcntl.LOCK_NB)


def special_files():
    listener, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    listener.bind("socket")
    listener.listen()
    client.connect("socket")
    client.send(b"x")
    assert listener.accept()[0].recv(1) == b"x"
    os.mkfifo("fifo")
    fifo = os.open("fifo", os.O_RDWR)
    os.write(fifo, b"y")
    assert os.read(fifo, 1) == b"y"
    assert fails(errno.EPERM, os.mknod, "null", stat.S_IFCHR, os.makedev(1, 3))


for check in data, appending, names, attributes, locks, special_files:
    check()
