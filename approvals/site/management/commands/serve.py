import asyncio
import resource
import sys
from argparse import ArgumentParser
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import uvloop
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from approvals.proposals.transaction import work_arrived
from approvals.site import garbage_collection, ports, serving, startup
from approvals.site.asgi import Application
from approvals.site.celery import Waker

# Beside a thread that computes, a request waits this long after each of its queries. Python's own 5 ms adds up.
_SWITCH_SECONDS = 0.0005


class Command(BaseCommand):
    help = "Runs the web server: the pages and the agents' API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", type=ip_address, default="127.0.0.1", help="an IP address (%(default)s)")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, **options: Any) -> None:
        host, port = str(options["host"]), options["port"]
        if not settings.IS_HTTPS and not options["host"].is_loopback:
            raise CommandError("To listen beyond this machine, set COUNTERSIGN_ORIGIN to an https address.")
        startup.require_valid()
        if reason := ports.unavailable_reason(host, port):
            raise CommandError(f"It cannot listen on port {port} of {host}: {reason}.")
        _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # each waiting agent is an open socket
            resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
        sys.setswitchinterval(_SWITCH_SECONDS)
        work_arrived.connect(Waker(), weak=False)
        uvloop.run(self._serve(host, port))

    async def _serve(self, host: str, port: int) -> None:
        application = Application()
        garbage_collection.configure()
        listening = asyncio.create_task(application.listener.run())
        await serving.serve(application, host, port, on_stop=application.release_waiting)
        listening.cancel()
