import json
import os
import subprocess
import sys
import urllib.error
import urllib.request

import pytest


class Server:
    """`planward serve` on a free port of loopback."""

    def __init__(self, folder, *options, token=None):
        self.folder, self.options, self.port = folder, options, 0
        self.environment = {**os.environ, "PLANWARD_TOKEN": token or ""}
        self.start()

    def start(self):
        command = [sys.executable, "-m", "planward", "serve", self.folder, f"--port={self.port}", *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=self.environment)
        self.page = self.process.stdout.readline().strip()
        self.url = self.page.split("#")[0].rstrip("/")
        self.port = int(self.url.rsplit(":", 1)[1])

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def call(self, path, body=None, method=None, **headers):
        """The status and the JSON of the answer. Its headers are kept."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"content-type": "application/json"} | {key.replace("_", "-"): own for key, own in headers.items()}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(urllib.request.Request(self.url + path, data, headers, method=method), timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            self.headers = response.headers
            return response.status, json.loads(response.read() or "null")

    def ok(self, *arguments, **more):
        status, answer = self.call(*arguments, **more)
        assert status == 200, answer
        return answer

    def wait(self, job):
        report = self.ok(f"/api/jobs/{job['id']}")
        while report["state"] not in ("done", "failed"):
            report = self.ok(f"/api/jobs/{job['id']}?after={report['version']}")
        return report


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*options, **more):
        (tmp_path / "served").mkdir(exist_ok=True)
        servers.append(Server(tmp_path / "served", *options, **more))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
