"""A loopback stand-in for the Hub, with as much as the real client needs for repos and jobs."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_standintoken"
_PATH = re.compile(r"(/api)?/(?:models/)?((?:datasets/|spaces/)?[^/]+/[^/]+)(.*)")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _has_token(self):
        return self.headers["Authorization"] == f"Bearer {TOKEN}"

    def _job(self):
        status = {"stage": self.server.job_ends_as, "message": None}
        return self._send({"id": "job1", "owner": {"id": "1", "name": "me", "type": "user"}, "status": status})

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        path = urlsplit(self.path).path
        if not self._has_token():
            return self._send({"error": "Invalid token."}, 401)
        if status := next((status for end, status in hub.failures.items() if path.endswith(end)), None):
            return self._send({"error": "Not now."}, status)
        if path == "/api/validate-yaml":
            return self._send({})
        if path.startswith("/api/jobs/"):
            hub.jobs.append(json.loads(body))
            return self._job()
        if path.startswith("/api/repos/"):
            request = json.loads(body)
            kind = f"{request['type']}s/" if request.get("type") in ("dataset", "space") else ""
            name = f"{kind}{request['organization'] or 'me'}/{request['name']}"
            if self.command == "DELETE":
                hub.deleted[name] = hub.repos.pop(name)
            hub.private.setdefault(name, bool(request.get("private") or request.get("visibility") == "private"))
            if self.command == "POST":
                hub.repos.setdefault(name, {})
            return self._send({"url": f"{hub.url}/{name}"})
        _, name, action = _PATH.fullmatch(path).groups()
        if action.startswith("/preupload"):
            files = [each | {"uploadMode": "regular", "shouldIgnore": False} for each in json.loads(body)["files"]]
            return self._send({"files": files})
        for entry in map(json.loads, body.splitlines()):
            if entry["key"] == "file":
                hub.repos[name][entry["value"]["path"]] = base64.b64decode(entry["value"]["content"])
            elif entry["key"] == "deletedFile":
                del hub.repos[name][entry["value"]["path"]]
        commit = _commit(hub.repos[name])
        return self._send({"commitUrl": f"{hub.url}/{name}/commit/{commit}", "commitOid": commit})

    do_DELETE = do_POST

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path == "/api/whoami-v2":
            return self._send({"name": "me"})
        if path.startswith("/api/jobs/"):
            if not path.endswith("/logs"):
                return self._job()
            lines = self.server.run_job(self.server.jobs[-1]).splitlines()
            return self._send("".join(f"data: {json.dumps({'data': line})}\n\n" for line in lines).encode())
        api, name, rest = _PATH.fullmatch(path).groups()
        files = self.server.repos.get(name)
        if files is None or (self.server.private.get(name) and not self._has_token()):
            return self._send({}, 404, X_Error_Code="RepoNotFound")
        if api and rest.startswith("/tree"):
            folder = "".join(rest.split("/", 3)[3:])
            listed = {path: data for path, data in files.items() if path.startswith(folder)}
            return self._send([{"type": "file", "path": p, "size": len(d), "oid": _tag(d)} for p, d in listed.items()])
        if api:
            return self._send({"id": name, "sha": _commit(files), "siblings": [{"rfilename": path} for path in files]})
        if (data := files.get(rest.split("/", 3)[3])) is None:
            return self._send({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=_commit(files))
        return self._send(data, ETag=f'"{_tag(data)}"', X_Repo_Commit=_commit(files))

    do_HEAD = do_GET


def _tag(data):
    return hashlib.sha1(data).hexdigest()


def _commit(files):
    return _tag(b"".join(files.values()))


@contextmanager
def stand_in(home):
    """The server has `repos` and `deleted` (each one's files), `private`, `jobs`, and the `environment` to reach it.

    `failures` maps the end of a path to the status that a POST to it gets. `run_job(request)` gives a job's log.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.url, hub.repos, hub.deleted, hub.private = f"http://127.0.0.1:{hub.server_port}", {}, {}, {}
        hub.jobs, hub.failures, hub.job_ends_as, hub.run_job = [], {}, "COMPLETED", lambda _: ""
        hub.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        hub.environment["HF_FACTSUM_FP32"] = os.environ["HF_FACTSUM_FP32"]
        hub.environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_TOKEN": TOKEN}
        hub.environment |= {
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }
        hub.environment |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
