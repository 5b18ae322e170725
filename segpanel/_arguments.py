from collections.abc import Iterable

OneOrMore = int | str | Iterable[int | str]


def texts(given: OneOrMore) -> list[str]:
    """One text is one name, not its letters."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(one) for one in given]
    return [str(given)]
