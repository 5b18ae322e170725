"""Many things, a few at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = 8
# Small files go to a thread together, which spares handing over each.
BATCH_BYTES, BATCH_FILES = 2**21, 32
# Bounds the memory that results hold while they wait their turn.
AHEAD_BYTES = 2**25


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while group := list(islice(remaining, max(1, size))):
        yield group


def each_file(work: Callable[[str], T], sizes: Mapping[str, int]) -> Iterator[tuple[str, T]]:
    """Each name with its result, in order. In threads, since each waits for a disk or a bucket."""
    waiting: deque[tuple[Future[list[tuple[str, T]]], int]] = deque()

    def run(names: list[str]) -> list[tuple[str, T]]:
        return [(name, work(name)) for name in names]

    with ThreadPoolExecutor(THREADS) as pool:
        for names, size in _batches(sizes):
            while len(waiting) >= 2 * THREADS or sum(held for _, held in waiting) > AHEAD_BYTES:
                yield from waiting.popleft()[0].result()
            waiting.append((pool.submit(run, names), size))
        while waiting:
            yield from waiting.popleft()[0].result()


def in_processes(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    """Each item's result, in order. One worker is this process itself."""
    workers = min(workers, len(items))
    if workers < 2:
        yield from map(work, items)
        return
    with futures.ProcessPoolExecutor(workers) as pool:  # loaded on first use
        yield from pool.map(work, items, chunksize=min(8, 1 + len(items) // (8 * workers)))


def _batches(sizes: Mapping[str, int]) -> Iterator[tuple[list[str], int]]:
    names: list[str] = []
    total = 0
    for name, size in sizes.items():
        names.append(name)
        total += size
        if total >= BATCH_BYTES or len(names) == BATCH_FILES:
            yield names, total
            names, total = [], 0
    yield names, total
