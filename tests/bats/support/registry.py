#!/usr/bin/env python3
"""registry.py DIRECTORY PORT [PEM]: serves the files there, with TLS if given a key and
a certificate. It prints each request's path and Authorization header."""

import functools
import http.server
import ssl
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, code="-", size="-"):
        print(self.path, self.headers.get("Authorization"), flush=True)


directory, port, *pem = sys.argv[1:]
server = http.server.ThreadingHTTPServer(
    ("", int(port)), functools.partial(Handler, directory=directory)
)
if pem:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem[0])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print("listening", flush=True)
server.serve_forever()
