"""Telling products apart by the names that they give to organs."""

from collections.abc import Collection, Sequence

_LEAST_NAMES = 3


def naming_habits(files: Sequence[tuple[str, Collection[str]]]) -> list[str]:
    """For each file, given as its case and its names, a name that only its product uses.

    Empty unless each file clearly has one habit, which recurs if there are several cases.
    """
    habits: list[set[str]] = []
    for _, names in sorted(files, key=lambda file: -len(file[1])):
        if not any(_fits(names, habit) for habit in habits):
            habits.append(set(names))
    chosen = [[n for n, habit in enumerate(habits) if _fits(names, habit)] for _, names in files]
    if any(len(fitting) != 1 for fitting in chosen):
        return []
    marks = []
    for n in range(len(habits)):
        own = [file for file, fitting in zip(files, chosen, strict=True) if fitting == [n]]
        others = {name for file in files if file not in own for name in file[1]}
        unique = habits[n] - others
        if not unique or len(own) < min(2, len({case for case, _ in files})):
            return []
        marks.append(min(unique))
    return [marks[n] for [n] in chosen]


def _fits(names: Collection[str], habit: set[str]) -> bool:
    return len(names) >= _LEAST_NAMES and 3 * len(habit.intersection(names)) > 2 * len(names)
