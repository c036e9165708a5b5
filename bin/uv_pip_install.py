"""Runs `uv pip install` with pip's index and certificates. uv is much faster, but does not read pip's settings."""

import ast
import os
import subprocess
import sys
from pathlib import Path

VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "HTTPS_PROXY",
}


def pip_settings() -> dict[str, str]:
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    given = [line.partition("=") for line in listed.splitlines()]
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # each overrides those before it
        for key, _, value in given
        if key.startswith(section)
    }


def main() -> None:
    settings = pip_settings()
    # As pip does: trust the system's certificates, and look for the pinned version in every index.
    environment = {"UV_SYSTEM_CERTS": "1", "UV_INDEX_STRATEGY": "unsafe-best-match", **os.environ}
    for name, variable in VARIABLES.items():
        if value := settings.get(name):
            if variable.startswith("UV_"):
                environment.setdefault(variable, ("," if name == "find-links" else " ").join(value.split()))
            else:
                environment[variable] = value
    options = ["--no-index"] if settings.get("no-index", "").lower() in ("1", "true", "yes", "on") else []
    uv = Path(sys.executable).with_name("uv")
    os.execve(uv, [uv, "pip", "install", *options, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
