"""Runs Claude Code, Codex and Gemini CLI against a stand-in model, which asks for given tool calls and then stops.

The stand-in is also their proxy and refuses to connect, so nothing leaves this machine.
"""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []  # the arguments of each shell call that it has yet to ask for
        self.heard = ""  # the last request that offered it tools
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        call, path = None, self.path.partition("?")[0]
        events = {"messages": _anthropic, "responses": _openai, "streamGenerateContent": _google}.get(
            path.replace(":", "/").rpartition("/")[2]
        )
        if not events or not path.startswith("/"):
            return self.send_error(404)
        if json.loads(body).get("tools"):
            self.server.heard, call = body, self.server.calls.pop(0) if self.server.calls else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(call, f"call_{len(self.server.calls)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def _anthropic(call, id):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"{id}_{bool(call)}", "role": "assistant", "model": "stand-in", "content": [], "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": id, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call)}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call, id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call:
        arguments = {"cmd" if name == "command" else name: value for name, value in call.items()}
        item = {"type": "function_call", "call_id": id, "name": "exec_command", "arguments": json.dumps(arguments)}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id}}


def _google(call, id):
    part = {"functionCall": {"name": "run_shell_command", "args": call}} if call else {"text": "Done."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def prepare(home, model):
    """Settings that a user would already have, and the environment in which to run any of the three."""
    files = {
        ".codex/config.toml": 'model = "stand-in"\nmodel_provider = "stand-in"\n'
        "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n"
        f'[model_providers.stand-in]\nname = "Stand-in"\nbase_url = "{model.url}/v1"\n',
        ".gemini/settings.json": json.dumps(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            }
        ),
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    return {
        "HOME": str(home),
        "SHELL": "/bin/bash",
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
        **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], model.url),
        **dict.fromkeys(["ANTHROPIC_API_KEY", "GEMINI_API_KEY"], "stand-in"),
        "NO_PROXY": "127.0.0.1,localhost",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


# Each is told to ask its user nothing, so that the hook alone stands between the model and the shell.
COMMANDS = {
    "claude-code": ["claude", "-p", "Go", "--allowedTools", "Bash", "--permission-mode", "default"],
    "codex": ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "Go"],
    "gemini-cli": ["gemini", "--yolo", "--model", "gemini-2.5-flash", "-p", "Go"],
}


def run(harness, folder, environment):
    return subprocess.run(
        COMMANDS[harness],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
