from collections.abc import Callable

# Called with the steps done, the steps in all, and what is being done.
Progress = Callable[[int, int, str], None]


def no_progress(done: int, total: int, doing: str) -> None:
    """For a caller that shows none."""
