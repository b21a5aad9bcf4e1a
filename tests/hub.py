"""A loopback stand-in for the Hub, with as much as the real client needs to push a model and to fetch it."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "X_Repo_Commit": COMMIT, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        path = urlsplit(self.path).path
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization']}/{request['name']}"
            hub.repos.setdefault(name, {})
            hub.private[name] = request.get("private") or request.get("visibility") == "private"
            return self._send({"url": f"{hub.url}/{name}"})
        name, action = re.fullmatch(r"/api/models/(.+)/(preupload|commit)/main", path).groups()
        if action == "preupload":
            files = [each | {"uploadMode": "regular", "shouldIgnore": False} for each in json.loads(body)["files"]]
            return self._send({"files": files})
        for entry in map(json.loads, body.splitlines()):
            if entry["key"] == "file":
                hub.repos[name][entry["value"]["path"]] = base64.b64decode(entry["value"]["content"])
            elif entry["key"] == "deletedFile":
                del hub.repos[name][entry["value"]["path"]]
        return self._send({"commitUrl": f"{hub.url}/{name}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        api, name, rest = re.fullmatch(r"(/api/models)?/([^/]+/[^/]+)(.*)", unquote(urlsplit(self.path).path)).groups()
        if (files := self.server.repos.get(name)) is None:
            return self._send({}, 404, X_Error_Code="RepoNotFound")
        if api and rest.startswith("/tree"):
            folder = "".join(rest.split("/", 3)[3:])
            listed = {path: data for path, data in files.items() if path.startswith(folder)}
            return self._send([{"type": "file", "path": p, "size": len(d), "oid": _tag(d)} for p, d in listed.items()])
        if api:
            return self._send({"id": name, "sha": COMMIT, "siblings": [{"rfilename": path} for path in files]})
        if (data := files.get(rest.split("/", 3)[3])) is None:
            return self._send({}, 404, X_Error_Code="EntryNotFound")
        return self._send(data, ETag=f'"{_tag(data)}"')

    do_HEAD = do_GET


def _tag(data):
    return hashlib.sha1(data).hexdigest()


@contextmanager
def stand_in():
    """The server has `url`, `repos` (each one's files) and `private`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.url, hub.repos, hub.private = f"http://127.0.0.1:{hub.server_port}", {}, {}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
