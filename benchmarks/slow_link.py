"""A slow link to a server on this machine, for the chaos script and the tests."""

import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


def _carry(source: socket.socket, target: socket.socket, bytes_per_second: int) -> None:
    with suppress(OSError):
        while content := source.recv(4096):
            target.sendall(content)
            time.sleep(len(content) / bytes_per_second)
    for end in (source, target):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
    source.close()


@contextmanager
def slow_link(url: str, bytes_per_second: int) -> Iterator[str]:
    """Give the URL by which the server is reached at that rate, each way on each connection."""

    def accept() -> None:
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                try:
                    server = socket.create_connection((LOOPBACK, urlsplit(url).port))
                except OSError:
                    client.close()
                    continue
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=_carry, args=(*ends, bytes_per_second), daemon=True).start()

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield re.sub(r":\d+/", f":{listener.getsockname()[1]}/", url)
        listener.shutdown(socket.SHUT_RDWR)
