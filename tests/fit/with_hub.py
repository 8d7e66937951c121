"""with_hub.py FOLDER FAULT COMMAND runs a shell command beside a stand-in for the Hugging Face hub.

FOLDER is the repository user/model. Its files are sent from a second port, as the hub's are from
another host. FOLDER/requests gets a line for each request: the port's role, the token, the path
and the bytes sent. The command finds the two ports in HF_ENDPOINT and STORE.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

folder, fault = Path(sys.argv[1]), sys.argv[2]
log = (folder / "requests").open("w", buffering=1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each answer waits 40 ms

    def log_message(self, *_):
        pass

    def note(self, sent):
        role = "hub" if self.server is hub else "store"
        print(role, self.headers.get("Authorization", "-").split()[-1], self.path, sent, file=log)

    def answer(self, status, body=b"", **headers):
        self.note(len(body))
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def list_files(self, query):
        files = sorted(folder.rglob("*.*"))
        entries = [
            {"path": str(each.relative_to(folder)), "size": each.stat().st_size} for each in files
        ]
        if fault == "html":
            self.answer(200, b"<html>")
        elif fault == "long-page":
            self.answer(200, b" " * (9 << 20))
        elif "cursor" in query and fault != "endless-list":
            self.answer(200, json.dumps(entries[2:]).encode())
        else:
            link = f'<{address(hub)}/api/models/user/model/tree/main?cursor=2>; rel="next"'
            self.answer(200, json.dumps(entries[:2]).encode(), Link=link)

    def send_whole(self, file):
        self.send_response(200)
        self.send_header("Content-Length", file.stat().st_size)
        self.end_headers()
        self.close_connection = True
        try:
            with file.open("rb") as source:
                while block := source.read(1 << 20):
                    self.note(len(block))
                    self.wfile.write(block)
        except OSError:
            pass

    def send_range(self, file):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        first += fault == "shifted"
        with file.open("rb") as source:
            source.seek(first)
            body = source.read(last + 1 - first)
        span = f"bytes {first}-{first + len(body) - 1}/{file.stat().st_size}"
        self.answer(206, body, Content_Range=span)

    def do_GET(self):
        url = urlsplit(self.path)
        name = url.path.removeprefix("/user/model/resolve/main")
        file = folder / unquote(name[1:])
        if fault == "gated" and self.server is hub and "Authorization" not in self.headers:
            self.answer(401)
        elif url.path == "/api/models/user/model/tree/main":
            self.list_files(url.query)
        elif not file.is_file():
            self.answer(404)
        elif fault in ("circle", "local"):
            self.answer(302, Location=self.path if fault == "circle" else file.as_uri())
        elif self.server is hub and not url.netloc:
            self.answer(302, b"moved", Location=address(store) + name)
        elif fault == "stall":
            threading.Event().wait()
        elif fault == "busy":
            self.answer(503)
        elif fault == "no-ranges":
            self.send_whole(file)
        else:
            self.send_range(file)


def address(server):
    return f"http://127.0.0.1:{server.server_port}"


hub, store = (ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
for server in (hub, store):
    server.handle_error = lambda *_: None  # a client may hang up
    threading.Thread(target=server.serve_forever, daemon=True).start()
settings = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
settings |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
settings |= {"HF_ENDPOINT": address(hub) + "/", "STORE": address(store)}
os._exit(subprocess.run(sys.argv[3], shell=True, env=settings, check=False).returncode)
