"""client.py COMMAND ARGUMENT...: for the sandbox, what no ordinary client can be made to send."""

import contextlib
import os
import random
import socket
import ssl
import struct
import sys
import time


def read_all(connection):
    data = b""
    while piece := connection.recv(1 << 20):
        data += piece
    return data


def raw(host, port, text):
    """Sends text, with backslash escapes, and prints the reply."""
    connection = socket.create_connection((host, port))
    connection.sendall(text.encode().decode("unicode_escape").encode("latin-1"))
    sys.stdout.buffer.write(read_all(connection))


def split_hello(host, server_name):
    """Shakes hands with a ClientHello that is in many records, and in packets that cut those."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = ssl.create_default_context(cafile="/ca.pem").wrap_bio(
        incoming, outgoing, server_hostname=server_name
    )
    connection = socket.create_connection((host, 443))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    is_first = True
    while True:
        try:
            tls.do_handshake()
            return print("shook hands")
        except ssl.SSLWantReadError:
            data = outgoing.read()
        if is_first:
            is_first = False
            pieces = [data[at : at + 7] for at in range(5, len(data), 7)]
            data = b"".join(data[:3] + struct.pack("!H", len(piece)) + piece for piece in pieces)
        for at in range(0, len(data), 11):
            connection.sendall(data[at : at + 11])
            time.sleep(0.001)
        incoming.write(connection.recv(1 << 16) or sys.exit("closed"))


def question(name, kind=1):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack("!B2H", 0, kind, 1)


def lookup(server, name, kind="1"):
    """Prints the answer's code and number of records. The name may have backslash escapes."""
    resolver = socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM)
    resolver.connect((server, 53))
    resolver.send(question(name.encode().decode("unicode_escape").encode("latin-1"), int(kind)))
    _, flags, _, records = struct.unpack("!4H", resolver.recv(512)[:8])
    print(flags & 15, records)


def flood(count):
    """Looks up that many long names, and each only once."""
    resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    resolver.connect(("127.0.0.1", 53))
    for number in range(int(count)):
        resolver.send(question(b"%d." % number + b".".join([b"\x01" * 60] * 4)))
        resolver.recv(512)


def escape(address):
    """Sends UDP, ICMP, a raw TCP SYN and GRE, and prints what became of each."""
    syn = struct.pack("!2H2I2B3H", 4000, 80, 0, 0, 5 << 4, 2, 512, 0, 0)
    for kind, protocol, data in (
        (socket.SOCK_DGRAM, 0, b"leak"),
        (socket.SOCK_RAW, socket.IPPROTO_ICMP, b"\x08\x00\xf7\xff\x00\x00\x00\x00"),
        (socket.SOCK_RAW, socket.IPPROTO_TCP, syn),
        (socket.SOCK_RAW, socket.IPPROTO_GRE, b"leak"),
    ):
        try:
            socket.socket(socket.AF_INET, kind, protocol).sendto(data, (address, 123))
            print("sent")
        except OSError as error:
            print(error.strerror)


def hold(host, count):
    """Opens that many connections to Redis, and keeps them."""
    address, answered = socket.gethostbyname(host), []
    for _ in range(int(count)):
        connection = socket.create_connection((address, 6379))
        connection.sendall(b"PING\r\n")
        if connection.recv(7) == b"+PONG\r\n":
            answered.append(connection)
    print(len(answered), flush=True)
    time.sleep(1000)


def hoard(host, count):
    """Leaves that many large requests unfinished."""
    address, connections = socket.gethostbyname(host), []
    for _ in range(int(count)):
        connections.append(socket.create_connection((address, 80)))
        with contextlib.suppress(ConnectionError):
            connections[-1].sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * 80000)
    time.sleep(1000)


def lag(address, count):
    """Starts that many downloads before it reads any, and prints how many different ones came."""
    connections = [socket.create_connection((address, 80)) for _ in range(int(count))]
    for connection in connections:
        connection.sendall(b"GET /large HTTP/1.0\r\n\r\n")
    for connection in connections:
        connection.recv(1, socket.MSG_PEEK)
    bodies = {read_all(each).split(b"\r\n\r\n", 1)[1] for each in reversed(connections)}
    print(*map(len, bodies))


def websocket(url):
    import asyncio

    import websockets

    async def converse():
        key = {"X-Api-Key": os.environ.get("API_KEY", "")}
        async with websockets.connect(url, extra_headers=key, max_size=None) as peer:
            large = random.Random(1).randbytes(1 << 20)
            for message in ("ends like a key: sk", "key?", large):
                await peer.send(message)
                await (await peer.ping())
                reply = await peer.recv()
                print("intact" if reply == message else reply)

    asyncio.run(converse())


globals()[sys.argv[1]](*sys.argv[2:])
