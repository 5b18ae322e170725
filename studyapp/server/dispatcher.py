"""Threads of their own for readers' saves and for their images, so that neither waits for pages.

waitress has one queue and documents no way to order it, so this stands in for its
`task_dispatcher`. requirements.txt allows only the releases of waitress that this is tested with.
"""

import re

from waitress.channel import HTTPChannel
from waitress.task import ThreadedTaskDispatcher

# Threads share one interpreter, so each further one that serves images slows every save.
RESERVED_THREADS = 2
_SAVES = re.compile(r"/api/readings/[^/]+/submissions/")
_IMAGES = re.compile(r"/api/readings/[^/]+/(opening|outlines|slices)/")


class PriorityDispatcher:
    """Every other request goes to `pages`, the server's own dispatcher."""

    def __init__(self, pages: ThreadedTaskDispatcher, threads: int) -> None:
        self._pages = pages
        self._reserved = {_SAVES: ThreadedTaskDispatcher(), _IMAGES: ThreadedTaskDispatcher()}
        for pool in self._reserved.values():
            pool.set_thread_count(threads)

    def add_task(self, task: HTTPChannel) -> None:
        path = getattr(task.requests[0], "path", "")  # A malformed request has none.
        pools = (pool for route, pool in self._reserved.items() if route.fullmatch(path))
        next(pools, self._pages).add_task(task)  # type: ignore[arg-type]

    def shutdown(self) -> None:
        for pool in (*self._reserved.values(), self._pages):
            pool.shutdown()
