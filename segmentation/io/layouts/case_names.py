"""Finding the case that a mask's path names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from segmentation.io.formats import stem
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Draft, shared_start
from segmentation.io.layouts.mask_names import Level, MaskPath, Words
from segmentation.io.layouts.stored import Case


class CaseNames:
    """If `strict`, the 2 of rater_2 is never taken for a case."""

    def __init__(self, draft: Draft, cases: Iterable[Case], *, strict: bool = False) -> None:
        self._draft, self._strict = draft, strict
        self._cases: dict[Words, dict[tuple[str, str], Case]] = defaultdict(dict)
        for case in cases:
            self._cases[tuple(names.words(case.name))][case.name, case.split] = case
        images = [Path(row["file"]).parent.parts for row in draft.rows if row["sequence"]]
        self._above_images = tuple(shared_start(images))

    def place(self, path: Path) -> MaskPath | None:
        """Give the mask to the case whose name is the longest run of words in its path."""
        folder = self._draft.relative(path.parent)
        # Folders that also hold every image say nothing of a mask.
        shared = len(shared_start([self._above_images, folder.parts]))
        spelt = [part for part in folder.parts[shared:] if not names.split_of(Path(part))]
        spelt.append(stem(path))
        words = [(n, word) for n, name in enumerate(spelt) for word in names.words(name)]
        for start, end in self._runs(spelt):
            run = tuple(word for _, word in words[start:end])
            if case := self._named(run, names.split_of(folder), path):
                left = words[:start] + words[end:]
                *folders, file = (
                    Level.of(name, [word for level, word in left if level == n])
                    for n, name in enumerate(spelt)
                )
                return MaskPath(case, path, tuple(folders), file, outside=words[start][0] > 0)
        if case := self._named(tuple(names.words(self._draft.name)), "", self._draft.folder):
            *folders, file = (Level.of(name, names.words(name)) for name in spelt)
            return MaskPath(case, path, tuple(folders), file)
        return None

    def names_another(self, relative: Path, case: Case) -> bool:
        """Whether a folder or the file itself has the whole name of another case."""
        whole = (tuple(names.words(name)) for name in (*relative.parent.parts, stem(relative)))
        return any(
            other.name != case.name and not other.name.isdecimal()
            for words in whole
            if not names.names_a_vertebra(words)
            for other in self._cases.get(words, {}).values()
        )

    def _runs(self, spelt: list[str]) -> Iterator[tuple[int, int]]:
        numbers = [flag for name in spelt for flag in names.source_numbers(names.words(name))]
        for length in range(len(numbers), 0, -1):
            for start in sorted(range(len(numbers) - length, -1, -1), key=lambda n: numbers[n]):
                if not (self._strict and numbers[start]):
                    yield start, start + length

    def _named(self, words: Words, split: str, path: Path) -> Case | None:
        cases = list(self._cases.get(words, {}).values())
        if len(cases) > 1 or not self._strict:
            cases = [case for case in cases if case.split == split] or [
                case for case in cases if not case.split
            ]
        if len(cases) > 1:  # a-1 and a_1
            cases = [case for case in cases if case.name in path.as_posix()]
        return cases[0] if len(cases) == 1 else None
