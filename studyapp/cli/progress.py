from collections.abc import Iterator
from contextlib import contextmanager
from sys import stderr
from typing import Never

from segmentation.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws on standard error. Text after a colon details a stage."""
    from tqdm import tqdm

    bars: dict[str, tqdm[Never]] = {}

    pause = 0.2 if stderr.isatty() else 30  # a log needs few lines

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    def show(done: int, total: int, message: str) -> None:
        stage, _, detail = message.partition(": ")
        if stage not in bars:
            close()
            bars[stage] = tqdm(
                desc=stage,
                total=total,
                initial=done,
                leave=False,
                mininterval=pause,
                delay=pause,
                bar_format="{l_bar}{bar}| {remaining} left{postfix}",
            )
        bars[stage].set_postfix_str(detail, refresh=False)
        bars[stage].update(done - bars[stage].n)

    try:
        yield show
    finally:
        close()
