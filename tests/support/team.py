"""A team's service in a process of its own, and members who talk to it over HTTP."""

import re
import subprocess
from contextlib import contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.client import Session
from tests.support.waiting import eventually

PROJECT = "git@github.com:acme/billing.git"


class Member:
    def __init__(self, team, token):
        self.team = team
        self.token = token
        self.headers = {"Authorization": f"Bearer {token}"}

    def ask(self, method, path, headers=(), **options):
        url = self.team.url + path
        headers = self.headers | dict(headers)
        return self.team.http.request(method, url, headers=headers, **options)

    def get(self, path="/v1/memories", **params):
        response = self.ask("GET", path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def texts(self, **params):
        return [item["text"] for item in self.get(**params)["items"]]

    def save(self, content, kind="personal", project=PROJECT):
        note = {"content": content, "kind": kind, "project": project}
        response = self.ask("POST", "/v1/memories", json=note)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    @contextmanager
    def tools(self, mode="auto"):
        http = httpx2.AsyncClient(headers=self.headers, trust_env=False, timeout=60)
        client = Client(streamable_http_client(f"{self.team.url}/mcp", http_client=http), mode=mode)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            yield Session(portal, client)


class Team:
    def __init__(self, home, name="served"):
        self.home = home
        self.folder = home / name
        self.log = home / f"{name}.log"
        self.http = httpx2.Client(trust_env=False, timeout=60)
        self.process = self.url = None

    def invite(self, name, *options):
        return Member(self, self.home.run("team", "invite", self.folder, name, *options).strip())

    @contextmanager
    def serving(self, *options):
        command = [*self.home.command, "team", "serve", self.folder, "--port", "0", *options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=self.home.env, cwd=self.home.path, stdout=log, stderr=log
            )
        try:
            eventually(lambda: "\n" in self.log.read_text())
            self.url = re.search(r"http://\S+|$", self.log.read_text())[0]
            assert self.url, self.log.read_text()
            yield self
        finally:
            self.process.kill()
            self.process.wait()
