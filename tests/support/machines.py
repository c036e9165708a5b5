"""Machines on one host: network namespaces that reach only what is linked to them. It needs Linux, and root."""

import fcntl
import os
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


class Machine:
    """One thread lives in the namespace. Sockets and processes that it makes belong there."""

    def __init__(self):
        self._thread = ThreadPoolExecutor(1)
        self._processes, self._links = [], []
        self._inside(os.unshare, os.CLONE_NEWNET)
        with self.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._processes:
            process.kill()
            process.communicate()
        for link in self._links:
            link.close()
        self._thread.shutdown()

    def _inside(self, function, *arguments, **options):
        return self._thread.submit(function, *arguments, **options).result()

    def socket(self):
        return self._inside(socket.socket)

    def start(self, command, **options):
        self._processes.append(self._inside(subprocess.Popen, [*map(str, command)], **options))
        return self._processes[-1]

    def connect(self, port):
        return connect(self.socket(), ("127.0.0.1", port))

    def link(self, port, dial):
        """Carries this machine's connections to 127.0.0.1:port over the sockets that `dial` returns."""
        self._links.append(Link(self.socket(), port, dial))
        return self._links[-1]


def connect(unconnected, address):
    try:
        unconnected.connect(address)
    except OSError:
        unconnected.close()
        raise
    return unconnected


class Link:
    """While it is cut, both ends hear nothing. What they sent meanwhile arrives afterwards, as on a real network."""

    def __init__(self, listener, port, dial):
        self._listener, self._dial, self._is_whole = listener, dial, threading.Event()
        self.mend()
        listener.bind(("127.0.0.1", port))
        listener.listen(128)
        self.port = listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_whole.clear()

    def mend(self):
        self._is_whole.set()

    def close(self):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=(self._listener.accept()[0],), daemon=True).start()

    def _join(self, near):
        with suppress(OSError, RuntimeError), near, self._dial() as far:
            for end in (near, far):
                if end.family == socket.AF_INET:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
            back.start()
            self._carry(near, far)
            back.join()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                self._is_whole.wait()
                target.sendall(data)
        self._is_whole.wait()
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
