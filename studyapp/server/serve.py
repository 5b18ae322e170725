"""The web server, with the workers of a site that has no broker."""

import gc
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.files.storage import storages
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from waitress.server import create_server

from studyapp.config.folder import Folder
from studyapp.config.temporary import remove_abandoned_uploads
from studyapp.errors import Refused
from studyapp.server.dispatcher import RESERVED_THREADS, PriorityDispatcher
from studyapp.server.worker import Worker

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# A browser opens up to six. On Windows, Python can watch only 512 sockets at once.
MAX_CONNECTIONS = 500 if sys.platform == "win32" else 2000
# The largest upload in one request is 1 GiB, inside its multipart wrapping.
MAX_REQUEST_BYTES = 2**30 + 2**20
# Room for a batch of slices. A larger response passes through a temporary file.
MAX_RESPONSE_IN_MEMORY = 6 * 2**20


def serve_site(
    *,
    host: str = "127.0.0.1",
    port: int,
    workers: int | None = None,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `on_ready` gets the site's URL, with no final slash."""
    if workers is None:
        workers = 0 if settings.BROKER_URL else 2
    listener = _listen(host, port)
    tempfile.tempdir = str(settings.TEMP_DIR)  # waitress keeps large requests there.
    remove_abandoned_uploads(older_than=timedelta(0))
    _allow_open_files(2 * MAX_CONNECTIONS)
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=settings.THREADS,
        connection_limit=MAX_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        outbuf_overflow=MAX_RESPONSE_IN_MEMORY,
        url_scheme="https" if settings.HTTPS else "http",
        ident="SegPanel",
        **_proxy(),
    )
    # A thread that waits for a bucket leaves the interpreter to the others, so more can run.
    reserved = RESERVED_THREADS if isinstance(storages["default"], Folder) else settings.THREADS
    server.task_dispatcher = PriorityDispatcher(server.task_dispatcher, reserved)  # type: ignore[assignment]
    reverse("account_login")  # Loads the views now, rather than during the first request.
    gc.freeze()  # Or a full collection walks all that is loaded, and halts every request for 70 ms.
    # A save waits for the interpreter after each of its queries; by default, 5 ms every time.
    sys.setswitchinterval(0.0005)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        for number in range(workers):
            # One takes the long GPU jobs, which leaves the others free for imports and reports.
            running.enter_context(Worker(["cpu"] if number else ["cpu", "gpu"]).polling())
        name = f"[{host}]" if ":" in host else host
        on_ready(settings.PUBLIC_URL or f"http://{name}:{listener.getsockname()[1]}")
        server.run()


def _listen(host: str, port: int) -> socket.socket:
    if host not in LOOPBACK and not settings.PUBLIC_URL:
        raise Refused(
            f"Listening on {host} opens the site to other computers. Give the address that they "
            "will use, as in --public-url https://segpanel.example.org."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise Refused(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
        ) from error


def _allow_open_files(count: int) -> None:
    """Each connection is one, and the usual limit of 256 or 1,024 is below a large panel's."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(count, hard)), hard))


def _proxy() -> dict[str, Any]:
    """Sign-in limits count by client address, which behind a proxy only the proxy knows."""
    if not settings.HTTPS:
        return {}
    return {"trusted_proxy": settings.TRUSTED_PROXY, "trusted_proxy_headers": {"x-forwarded-for"}}
