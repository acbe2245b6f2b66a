"""The examples of `docs/team-service.md` are run as they are written."""

import os
import shlex
import shutil
import socket
import ssl
import subprocess

import httpx2
import pytest

from tests.support.home import write
from tests.support.waiting import eventually
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/team-service.md"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(folder):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", "memory.pem", "-keyout", "memory.key"]
    subprocess.run(["openssl", *request.split(), *files], cwd=folder, check=True)


def nginx_settings(folder, port, service_url):
    """Return the page's nginx example, changed to listen on loopback and write only in `folder`."""
    [server] = blocks(PAGE, "nginx")
    server = server.replace("443", f"127.0.0.1:{port}")
    server = server.replace("/etc/ssl", str(folder))
    server = server.replace("http://127.0.0.1:8765", service_url)

    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"):
        server += f"{kind}_temp_path {kind};"
    server += "access_log off;"
    return f"daemon off; master_process off; pid pid; events {{}} http {{ {server} }}"


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.slow
def test_the_commands_run(home, tmp_path):
    home.git(tmp_path, "init", "-q", "--bare", "team.git")
    program = write(home / "bin/crossmem", f'#!/bin/sh\nexec {shlex.join(home.command)} "$@"\n')
    program.chmod(0o700)

    port = free_port()
    script = "\n".join(["trap 'kill $(jobs -p)' EXIT", *blocks(PAGE, "sh")])
    script = script.replace("8765", str(port))
    script = script.replace("git@github.com:acme/memory.git", str(tmp_path / "team.git"))
    env = home.env | {"PATH": f"{program.parent}:{home.env['PATH']}"}

    run = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert "Tuesdays (by ada)" in run.stdout
    assert "Removed ci" in run.stdout


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_proxy_serves_it_over_tls(team, tmp_path):
    port = free_port()
    make_certificate(tmp_path)
    settings = write(tmp_path / "conf", nginx_settings(tmp_path, port, team.url))
    command = ["nginx", "-p", tmp_path, "-e", os.devnull, "-c", settings]

    with subprocess.Popen(command) as proxy:
        try:
            eventually((tmp_path / "pid").exists)
            trusted = ssl.create_default_context(cafile=tmp_path / "memory.pem")
            team.http = httpx2.Client(verify=trusted, trust_env=False)
            team.url = f"https://127.0.0.1:{port}"
            assert team.ada.ask("GET", "/v1/whoami", {"Origin": team.url}).json()["name"] == "Ada"
        finally:
            proxy.kill()
