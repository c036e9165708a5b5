"""Unmodified servers behind one demo, with the TypeScript and Python SDKs and the conformance suite as clients."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from approvals import verifier
from audit.proof.notes import VerifierKey
from bench import systems
from tests.support.clients import ok
from tests.support.demo import Demo, eventually, free_port

pytestmark = pytest.mark.interop

HERE = Path(__file__).parent
INSTALLED = Path.home() / ".cache/countersign-interop"
PROGRAMS = INSTALLED / "node_modules/.bin"
PACKAGES = [
    "client@2.6.0",
    "conformance@0.1.16",
    "sdk@1.32.3",
    "server-everything@2026.8.31",
    "server-filesystem@2026.8.31",
]
GIT_SERVER = "mcp-server-git==2026.10.19"
NOT_CARRIED = pytest.mark.xfail(strict=True, reason="The gateway passes on no message from a server but the result")


@pytest.fixture(scope="module")
def installed():
    wanted, record = f"{PACKAGES} {GIT_SERVER}", INSTALLED / "installed"
    if not record.exists() or record.read_text() != wanted:
        names = [f"@modelcontextprotocol/{name}" for name in PACKAGES]
        subprocess.run(["npm", "install", "--silent", "--prefix", INSTALLED, *names], check=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", INSTALLED / "git"], check=True)
        subprocess.run([sys.executable, "bin/uv_pip_install.py", "--python", INSTALLED / "git", GIT_SERVER], check=True)
        record.write_text(wanted)
    shutil.copy(HERE / "client.mjs", INSTALLED)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / "notes.txt").write_text("Buy milk")
    return folder


@pytest.fixture(scope="module")
def demo(installed, files, tmp_path_factory):
    port, everything = free_port(), PROGRAMS / "mcp-server-everything"
    commands = {
        "files": [PROGRAMS / "mcp-server-filesystem", files],
        "everything": [everything],
        "git": [INSTALLED / "git/bin/mcp-server-git", "--repository", files],
        "conformance": [sys.executable, HERE / "conformance_server.py"],
    }
    options = [f"--mcp={name}={shlex.join(map(str, command))}" for name, command in commands.items()]
    environment = {"PATH": os.environ["PATH"], "PORT": str(port)}  # one of its tools shows this
    with subprocess.Popen([everything, "streamableHttp"], env=environment, stdout=subprocess.DEVNULL) as remote:
        try:
            eventually(lambda: systems.listens(port), 60)
            with Demo(
                tmp_path_factory.mktemp("demo"), "--empty", *options, f"--mcp=remote=http://127.0.0.1:{port}/mcp"
            ) as demo:
                yield demo
        finally:
            remote.kill()


def call(demo, gateway, tool, *, wait=50, **arguments):
    async def use():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {demo.agent.token}"}, timeout=70, trust_env=False)
        async with Client(streamable_http_client(f"{demo.url}/mcp/{gateway}?wait={wait}", http_client=http)) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(use())


def proposal_of(demo, result):
    return demo.agent.read(result.meta["countersign/proposal"])


def verify(demo, result):
    evidence = ok(demo.person("compliance").get(f"/proposals/{proposal_of(demo, result)['id']}/evidence"))
    verifier.verify_bundle(evidence, VerifierKey.parse(demo.entrance["verifier_key"]))


def test_filesystem_reads_freely_and_one_signature_lets_fifty_writes_through(demo, files):
    read = call(demo, "files", "read_text_file", path=f"{files}/notes.txt")
    assert read.content[0].text == "Buy milk"
    held = call(demo, "files", "write_file", wait=0.1, path=f"{files}/first.txt", content="1")
    assert not (files / "first.txt").exists()
    demo.person().approve(proposal_of(demo, held))
    written = call(demo, "files", "write_file", path=f"{files}/first.txt", content="1")
    assert (files / "first.txt").read_text() == "1"

    match = {"/tool": {"one_of": ["write_file"]}, "/arguments/path": {"under": str(files)}, "/arguments/content": "any"}
    asked = {"action": "mcp.files", "times": 50, "seconds": 3600, "match": match}
    permission = demo.agent.propose({"status": "proposal", "action": "permission.request", "parameters": asked})
    demo.person().approve(permission)
    assert demo.agent.outcome(permission)["status"] == "succeeded"
    covered = [call(demo, "files", "write_file", path=f"{files}/{number}.md", content="x") for number in range(50)]
    assert len([*files.glob("*.md")]) == 50
    assert call(demo, "files", "write_file", wait=0.1, path=f"{files}/50.md", content="x").is_error
    for result in (read, written, *covered):
        verify(demo, result)


def test_git(demo, files):
    assert "notes.txt" in call(demo, "git", "git_status", repo_path=str(files)).content[0].text
    adding = {"repo_path": str(files), "files": ["notes.txt"]}
    demo.person().approve(proposal_of(demo, call(demo, "git", "git_add", wait=0.1, **adding)))
    assert not call(demo, "git", "git_add", **adding).is_error
    assert subprocess.check_output(["git", "-C", files, "ls-files"]) == b"notes.txt\n"


@pytest.mark.parametrize("gateway", ["everything", "remote"])
def test_everything(demo, gateway):
    assert "5" in call(demo, gateway, "get-sum", a=2, b=3).content[0].text
    assert "image" in [part.type for part in call(demo, gateway, "get-tiny-image").content]
    assert "temperature" in call(demo, gateway, "get-structured-content", location="Chicago").structured_content
    assert not call(demo, gateway, "trigger-long-running-operation", duration=1, steps=2).is_error


@pytest.mark.parametrize("version", ["1", "2"])
def test_the_typescript_sdk(demo, files, version):
    arguments = [
        f"{demo.url}/mcp/files",
        demo.agent.token,
        "read_text_file",
        json.dumps({"path": f"{files}/notes.txt"}),
    ]
    seen = json.loads(subprocess.check_output(["node", INSTALLED / "client.mjs", version, *arguments]))
    assert "write_file" in seen["tools"]
    assert seen["result"]["content"][0]["text"] == "Buy milk"
    assert seen.get("revision") == {"1": None, "2": "2026-07-28"}[version]


@pytest.fixture(scope="module")
def with_token(demo):
    """The suite can send no token, so this adds one."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = demo.agent.http.request(self.command, self.path, content=body, headers=dict(self.headers))
            self.send_response(reply.status_code)
            for name in reply.headers.keys() & {"content-type", "mcp-session-id"}:
                self.send_header(name, reply.headers[name])
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{relay.server_port}/mcp/conformance"
        relay.shutdown()


@pytest.mark.parametrize(
    "scenario",
    [
        *("server-initialize", "ping", "tools-list", "json-schema-2020-12"),
        *(
            f"tools-call-{each}"
            for each in ("simple-text", "image", "audio", "embedded-resource", "mixed-content", "error")
        ),
        *(
            pytest.param(f"tools-call-{each}", marks=NOT_CARRIED)
            for each in ("with-progress", "with-logging", "sampling", "elicitation")
        ),
    ],
)
def test_the_conformance_suite(with_token, tmp_path, scenario):
    command = [PROGRAMS / "conformance", "server", "--url", with_token, "--scenario", scenario]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stdout + ran.stderr
