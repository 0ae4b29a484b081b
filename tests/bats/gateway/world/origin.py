"""An application behind nginx, which gives a request's X-Api-Key back in awkward ways."""

import asyncio
import base64
import gzip
import json
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import websockets

released = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def begin(self, **headers):
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def reply(self, body, **headers):
        self.begin(Content_Length=len(body), **headers)
        self.wfile.write(body)

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_GET(self):
        getattr(self, "get_" + self.path.strip("/"))(self.headers.get("X-Api-Key", ""))

    def get_echo(self, key):
        self.reply(f"{key} {self.headers.get('Authorization', '')}".encode(), X_Echo=key)

    def get_encoded(self, key):
        forms = [json.dumps(key).replace("/", "\\/"), urllib.parse.quote(key, safe="")]
        forms += [urllib.parse.quote(key), key.replace("+", "\\u002B")]
        forms += [base64.b64encode(("x" * shift + key).encode()).decode() for shift in range(3)]
        self.reply("\n".join(forms).encode())

    def get_gzip(self, key):
        self.reply(gzip.compress(key.encode()), Content_Encoding="gzip")

    def get_drip(self, key):
        self.begin(Transfer_Encoding="chunked")
        for character in f"<{key}>{key[:3]}":
            self.chunk(character.encode())
            time.sleep(0.005)
        self.chunk(b"")

    def get_events(self, _):
        """The second event waits until the client has shown that it has the first."""
        self.begin(Transfer_Encoding="chunked")
        self.chunk(b"data: one\n\n")
        released.wait()
        released.clear()
        self.chunk(b"data: two\n\n")
        self.chunk(b"")

    def get_release(self, _):
        released.set()
        self.reply(b"")


async def converse(socket):
    key = socket.request_headers.get("X-Api-Key", "")
    async for message in socket:
        await socket.send(["<" + key[:4], key[4:] + ">"] if message == "key?" else message)


async def main():
    async with websockets.serve(converse, "127.0.0.1", 9002, max_size=None):
        await asyncio.to_thread(ThreadingHTTPServer(("127.0.0.1", 9000), Handler).serve_forever)


asyncio.run(main())
