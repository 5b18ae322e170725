"""Threads of their own for readers' saves and for their images, so that neither waits for pages."""

import re

from waitress.channel import HTTPChannel
from waitress.task import ThreadedTaskDispatcher

# Threads share one interpreter, so each further one that serves images slows every save.
LANE_THREADS = 2
_SAVE = re.compile(r"/api/readings/[^/]+/submissions/")
_IMAGES = re.compile(r"/api/readings/[^/]+/(opening|slices)/")


class Lanes(ThreadedTaskDispatcher):
    """Requests that have no lane go to this dispatcher's own threads."""

    def __init__(self, threads: int, *, remote_files: bool) -> None:
        super().__init__()
        self.set_thread_count(threads)
        self._lanes = {_SAVE: ThreadedTaskDispatcher(), _IMAGES: ThreadedTaskDispatcher()}
        for lane in self._lanes.values():
            # A thread that waits for a bucket leaves the interpreter to the others.
            lane.set_thread_count(threads if remote_files else LANE_THREADS)

    def add_task(self, task: HTTPChannel) -> None:  # type: ignore[override]
        path = getattr(task.requests[0], "path", "")  # A malformed request has none.
        lane = next((lane for route, lane in self._lanes.items() if route.fullmatch(path)), self)
        ThreadedTaskDispatcher.add_task(lane, task)  # type: ignore[arg-type]

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        for lane in self._lanes.values():
            lane.shutdown(cancel_pending, timeout)
        return super().shutdown(cancel_pending, timeout)
