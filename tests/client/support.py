import os
import re
import subprocess
import sys
import sysconfig
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from countersign import gate

ROOT = Path(__file__).parents[2]
PROGRAMS = sysconfig.get_path("scripts")
TYPESCRIPT = ROOT / "client-ts"
PARALLEL = [("call_1", {"service": "billing", "replicas": "3"}), ("call_2", {"service": "mail"})]


def fresh():
    return uuid.uuid4().hex


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_example(countersign, page, number=0, **given):
    """Runs a quick start as it is printed, while a reviewer approves."""
    with countersign.reviewing() as seen:
        exec(examples(f"integrations/{page}.md")[number], {"__name__": "example", **given})
    return [countersign.client.get(proposal) for proposal in seen]


def act(service, replicas):
    with Path(os.environ["EFFECTS"]).open("a") as effects:
        effects.write(f"{service} {replicas!r}\n")
    return f"Scaled {service}"


def die_after_acting(key):
    gate(name="scale", key=lambda *_: key)(lambda service, replicas: (act(service, replicas), os._exit(9)))(
        "billing", 3
    )


def in_new_process(function, *arguments, status=0):
    code = f"import sys, {function.__module__} as m; print(m.{function.__name__}(*sys.argv[1:]))"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout


def revise_and_approve(countersign):
    """The one call that waits is made to scale billing to 2 instead."""
    [waiting] = countersign.waiting()
    revised = {"tool": "scale", "arguments": {"service": "billing", "replicas": 2}}
    countersign.approve(countersign.client.revise(waiting, "tool.call", revised))
    return 'It ran with {"replicas": 2, "service": "billing"}'


def decide_out_of_order(countersign):
    """Of the PARALLEL calls, whose arguments must have been validated."""
    billing, mail = sorted(countersign.waiting(2), key=lambda proposal: "mail" in proposal.summary)
    assert (billing.summary, mail.summary) == (
        'scale(replicas=3, service="billing")',
        'scale(replicas=1, service="mail")',
    )
    countersign.reject(mail, comment="Not during the newsletter.")
    countersign.approve(billing)


class Relay(ThreadingHTTPServer):
    """Stands before the console. `meddle(path, body)` gives a body, a status in its place, or None to hang up."""

    def __init__(self, console):
        relay, self.meddle = self, lambda path, body: body
        self._upstream = httpx.Client(base_url=console, trust_env=False, timeout=70)

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name: value for name, value in self.headers.items() if name != "Host"}
                answer = relay._upstream.request(self.command, self.path, content=sent, headers=headers)
                if (body := relay.meddle(self.path, answer.content)) is not None:
                    own = isinstance(body, int)
                    self.send_response(body if own else answer.status_code)
                    self.send_header("Content-Type", "text/html" if own else answer.headers["Content-Type"])
                    self.end_headers()
                    self.wfile.write(b"<h1>A proxy</h1>" if own else body)

            do_GET = do_POST = relay

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def lose_each_first_answer(self):
        answered = set()
        self.meddle = lambda path, body: body if (path := path.partition("?")[0]) in answered else answered.add(path)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        self._upstream.close()


def node(*arguments, **options):
    """Starts Node.js in the TypeScript client's folder."""
    if not (TYPESCRIPT / "node_modules").exists():
        pytest.skip("bin/setup found no Node.js 26, so the TypeScript client is not installed")
    return subprocess.Popen(["node", *arguments], cwd=TYPESCRIPT, stdout=subprocess.PIPE, text=True, **options)


def printed(process, given=None):
    try:
        output, _ = process.communicate(given, timeout=60)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output
