"""Tells the columns of ratings from other data that happens to fit the scale.

A column is taken for ratings, left out as other data, or put in doubt for the user to decide.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from string import ascii_lowercase

import numpy as np
import pandas as pd

from analysis.intake import headings as said
from analysis.intake.columns import Sheet, plain
from analysis.intake.grades import Grades
from analysis.intake.headings import has, reader_mark, stem, unknown_words, words

_OTHER_DATA = said.ASIDE | said.FINDING
_NOT_A_NAME = _OTHER_DATA | said.AMBIGUOUS
_INITIALS, _FULL_NAME = re.compile("[A-Z]{2}"), re.compile(r"[A-Z]\w*\.? [A-Z][a-z]+")
_NO_HEADING = re.compile(r"column \d+")  # as `read_table` calls it
_ENOUGH_ROWS = 10  # to tell agreement from chance
_MOST_COMPARED = 30  # columns; among more, one does little harm


@dataclass
class Choice:
    ratings: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # by heading: why, to follow its name

    def doubt(self, headings: Iterable[str], why: str) -> None:
        self.doubts |= dict.fromkeys(headings, why)
        self.ratings = [heading for heading in self.ratings if heading not in self.doubts]


def graded_columns(sheet: Sheet, free: Sequence[str], grades: Grades) -> list[str]:
    """Any grade makes a column a candidate, so that a reader's typing errors get reported."""
    graded = {heading for heading in free if grades.fill(sheet.text(heading))}
    # "Reader 3" is a reader beside "Reader 1", even if it holds no grade at all.
    stems = set(map(stem, graded))
    return [
        heading
        for heading in free
        if heading in graded
        or (stem(heading) in stems and any(map(grades.is_written, sheet.text(heading).categories)))
    ]


def choose_rating(graded: Sequence[str]) -> Choice:
    """The one column of a long table."""
    possible = [heading for heading in graded if not has(heading, said.ASIDE - {"final"})]
    plain_ones = [heading for heading in possible if not has(heading, said.FINDING)]
    choice = Choice([h for h in possible if has(h, said.QUALITY)] or plain_ones or possible)
    if len(choice.ratings) > 1:
        choice.doubt(choice.ratings, "is one of several columns that could hold the rating")
    return choice


def choose_readers(sheet: Sheet, graded: Sequence[str], grades: Grades) -> Choice:
    choice = _one_for_each(graded, reader_mark)
    marked = list(choice.ratings)
    unmarked = [heading for heading in graded if not reader_mark(heading)]
    stems = Counter(map(stem, graded))
    questions = Counter(question for heading in unmarked for question in _questions(heading))
    for heading in unmarked:
        # "Ann (site B)" is Ann, unless Ann has a column already.
        bare = said.without_brackets(heading)
        name = bare if bare not in graded else heading
        rated = _shares_a_question(name, questions)
        lettered = len(name) == 1 and name.casefold() in _run_of_letters(graded)
        if said.names_a_person(name) or rated or lettered or not has(name, _NOT_A_NAME):
            choice.ratings.append(heading)
        elif _could_be_a_name(name, graded):
            other = "a summary" if has(name, said.SUMMARY) else "other data"
            choice.doubt([heading], f"could be a reader or {other}")
    alone = [heading for heading in marked if stems[stem(heading)] == 1]
    choice.doubt(filter(_says_more_than_a_name, alone), "could be a reader's ratings or other data")
    choice.doubt(filter(_NO_HEADING.fullmatch, unmarked), "holds grades, but has no heading")
    _doubt_odd_readers(choice, sheet, grades)
    return choice


def choose_cases(graded: Sequence[str], *, is_form: bool) -> Choice:
    """Where each row is a reader, other columns are about the reader or are further questions."""
    choice = _one_for_each(graded, said.case_mark)
    stems = Counter(map(stem, graded))
    unmarked = [heading for heading in graded if not said.case_mark(heading)]
    series = [heading for heading in unmarked if stems[stem(heading)] > 1]
    if series:
        least = min(map(_asides, [*series, *choice.ratings]))
        choice.ratings += [heading for heading in series if _asides(heading) == least]
        if is_form and _series_overlap([h for h in series if _asides(h) == least]):
            choice.doubt(choice.ratings, "belongs to one of several questions about each case")
    others = [heading for heading in unmarked if stems[stem(heading)] == 1]
    if len(choice.ratings) + len(choice.doubts) > len(others):
        # Beside a series, "How did you find the viewer?" is no case.
        unsure = [h for h in others if not _asides(h) and not re.search(r"(?i)\?|\byour?\b", h)]
        choice.doubt(unsure, "holds grades, but is not named like the cases")
    else:
        choice.ratings += [heading for heading in others if not _asides(heading)]
    return choice


def split_by_mark(
    headings: Sequence[str], mark: Callable[[str], str]
) -> tuple[str, dict[str, str]] | None:
    """For "liver_r1", "spleen_r1" and so on: the role of what differs, and each heading's value."""
    marks = [plain(mark(heading)) for heading in headings]
    if not all(marks) or len(set(marks)) == len(marks):
        return None
    rests = {h: _without(words(h), words(mark(h))) for h in headings}
    shared = set.intersection(*map(set, rests.values()))
    parts = {h: " ".join(w for w in rest if w not in shared) for h, rest in rests.items()}
    if len(set(zip(marks, parts.values(), strict=True))) < len(marks):
        return None
    sides = {"l", "r"}
    if all(part and set(part.split()) - sides <= said.STRUCTURE for part in parts.values()):
        return "structure", parts
    if all(has(part, said.SOURCE) and not has(part, said.STRUCTURE) for part in parts.values()):
        return "source", parts
    return None


def _without(found: Sequence[str], mark: Sequence[str]) -> list[str]:
    rest = [word.lstrip("0") for word in found]
    for word in (word.lstrip("0") for word in mark):
        if word in rest:
            rest.remove(word)
    return rest


def _one_for_each(graded: Sequence[str], mark: Callable[[str], str]) -> Choice:
    """Of "quality_r1" and "confidence_r1", the one that holds the rating."""
    groups = defaultdict(list)
    for heading in filter(mark, graded):
        groups[plain(mark(heading))].append(heading)
    choice, set_aside = Choice(), set()
    for group in groups.values():
        least = min(map(_unlike_a_rating, group))
        choice.ratings += [heading for heading in group if _unlike_a_rating(heading) == least]
        set_aside |= {stem(heading) for heading in group if _unlike_a_rating(heading) > least}
    choice.ratings = [heading for heading in choice.ratings if stem(heading) not in set_aside]
    if not split_by_mark(choice.ratings, mark):
        chosen = set(choice.ratings)
        for group in groups.values():
            kept = [heading for heading in group if heading in chosen]
            # "Case 1, slice 20" and "Case 1, slice 30" are both rated; a reader has one column.
            if len(set(map(stem, kept)) if mark is said.case_mark else kept) > 1:
                choice.doubt(kept, f'is one of several columns for "{mark(kept[0])}"')
    return choice


def _asides(heading: str) -> int:
    return len(said.ASIDE.intersection(words(heading)))


def _unlike_a_rating(heading: str) -> tuple[int, bool]:
    findings = said.FINDING - said.STRUCTURE - said.SOURCE - said.CASE | {"lesion", "nodule"}
    return _asides(heading), has(heading, findings) and not has(heading, said.QUALITY)


def _series_overlap(headings: Sequence[str]) -> bool:
    """Whether two series run over the same rows of a grid, or over the same numbers."""
    members = {
        (stem(h), "".join(re.findall(r"\[.*\]$", h) or re.findall(r"\d+", h)[-1:]))
        for h in headings
    }
    return len({tag for _, tag in members}) < len(members)


def _questions(heading: str) -> set[tuple[str, ...]]:
    """What is left if a reader's name or number stands at either end."""
    found = words(heading)
    return {
        rest
        for end, rest in ((found[:1], found[1:]), (found[-1:], found[:-1]))
        if _OTHER_DATA.isdisjoint(end)
    }


def _shares_a_question(heading: str, questions: Counter[tuple[str, ...]]) -> bool:
    """As "liver_score_ann" does with "liver_score_ben"."""
    other = _OTHER_DATA - said.CASE - said.STRUCTURE - {"overall"}
    shared = any(questions[question] > 1 for question in _questions(heading))
    return shared and has(heading, said.RATING - {"grade"}) and not has(heading, other)


def _says_more_than_a_name(heading: str) -> bool:
    rest = re.sub(r"(?i)\b(dr|prof)\W+\w+|\S+@\S+", "", said.without_brackets(heading))
    return has(rest, _OTHER_DATA - said.AMBIGUOUS)


def _run_of_letters(headings: Sequence[str]) -> list[str]:
    """Readers A to N include M and N, which are otherwise a tumour's stages."""
    present = set(map(str.casefold, headings))
    return list(takewhile(present.__contains__, ascii_lowercase))


def _could_be_a_name(heading: str, graded: Sequence[str]) -> bool:
    found = set(words(heading))
    # "NB" beside other initials, or "Ann Stage" beside other full names.
    shape = _FULL_NAME if unknown_words(heading) else _INITIALS
    peers = [other for other in graded if not has(other, _NOT_A_NAME) and shape.fullmatch(other)]
    if peers and shape.fullmatch(heading) and not has(heading, said.RATING):
        return True
    if found & (_OTHER_DATA - said.AMBIGUOUS) or any(word.isdigit() for word in found):
        return False
    if unknown_words(heading) and len(found) > 1:
        return True
    both_ends = {"min", "max"} <= set(map(plain, graded)) and found <= {"min", "max"}
    return len(found) == 1 and not both_ends


def _doubt_odd_readers(choice: Choice, sheet: Sheet, grades: Grades) -> None:
    """No list holds every word for other data, so a reader must also fit in with the rest."""
    taken = list(choice.ratings)
    stems = Counter(map(stem, taken))
    forms = {heading: _form(heading, stems) for heading in taken}
    [(usual, count)] = Counter(forms.values()).most_common(1) or [("", 0)]
    example = next((heading for heading in taken if forms[heading] == usual), "")
    unsure = [heading for heading in taken if not said.names_a_person(heading)]
    rated = sum(has(heading, said.RATING) for heading in taken)
    compare = bool(unsure) and len(taken) <= _MOST_COMPARED
    levels = pd.DataFrame({h: grades.levels(sheet.text(h)) for h in taken if compare})
    for heading in unsure:
        odd = forms[heading] != usual and count > 1
        strict = usual not in ("name", "word", "phrase") or stems[stem(heading)] > 1
        if (odd and strict) or (has(heading, said.RATING) and rated == 1):
            choice.doubt([heading], f'holds grades, but is not named like "{example}"')
        elif compare and stems[stem(heading)] == 1 and _stands_apart(levels, heading, odd=odd):
            choice.doubt([heading], "holds grades that do not go with those of the readers")


def _form(heading: str, stems: Counter[str]) -> str:
    heading = said.without_brackets(heading) if stems[stem(heading)] == 1 else heading
    if said.names_a_person(heading):
        return "person"
    if stems[stem(heading)] > 1:
        return f"series {stem(heading)}"
    letters = re.sub(r"[. ]", "", heading)
    if len(letters) == 1 or (letters.isupper() and letters.isalpha() and len(letters) < 4):
        return "initials"
    if not re.fullmatch(r"[^\W\d_]+([-'’., ]+[^\W\d_]+)*\.?", heading):
        return "phrase"
    first, *more = heading.split()
    if not heading.islower():
        return "phrase" if more and more[-1].islower() and not first.islower() else "name"
    return "phrase" if more else "word"


def _stands_apart(levels: pd.DataFrame, heading: str, *, odd: bool) -> bool:
    """Whether the others agree among themselves, and this column clearly does not join in.

    Of a column whose heading is `odd` too, it is enough that it shows little agreement.
    """
    pairs = levels.corr(min_periods=3)
    own = pairs[heading].drop(heading).mean()
    among = pairs.drop(index=heading, columns=heading).to_numpy(copy=True)
    np.fill_diagonal(among, np.nan)
    theirs = pd.Series(among.ravel()).mean()
    rows = int((levels[heading].notna() & levels.drop(columns=heading).notna().any(axis=1)).sum())
    if odd:
        return bool(own < 0.3 or own < theirs / 2)
    if rows < _ENOUGH_ROWS:
        return False
    gap = np.arctanh(min(theirs, 0.99)) - np.arctanh(np.clip(own, -0.99, 0.99))
    return bool(own < theirs / 2 and gap > 2.5 / np.sqrt(rows - 3))
