"""The names that an import proposes for its structures: a study's own first, and then TG-263's."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from segmentation.anatomy.names import meaning_key, spelling_key
from segmentation.io.layouts.matches import Match
from segmentation.manifest import MAX_NAME_LENGTH
from studyapp.models import Study
from studyapp.queries.importing.manifests import Rows


def mapping_of(study: Study) -> dict[str, str]:
    """The structure that each name has meant in this study; "" if it was left out."""
    names = set(study.structures.values_list("name", flat=True))
    chosen = study.chosen_names.filter(column="structure").values_list("found", "name")
    return {name: name for name in names} | {a: b for a, b in chosen if b in names or not b}


def propose_names(
    matches: Sequence[Match], usual: Mapping[str, str], known: Mapping[str, str]
) -> dict[str, str]:
    """For each name that was found, its structure: as `known`, or else the `usual` one."""
    by_spelling, by_meaning = _by(spelling_key, known), _by(meaning_key, known)
    names: dict[str, str] = {}
    for match in matches:
        choices = [by_spelling[spelling_key(name)] for name in match.found if not match.is_apart]
        choices += [by_meaning[match.key] & {match.standard}, by_meaning[match.key]]
        choices += [{known[name]} for name in match.found if name in known]
        # Leaving one spelling out says less than giving another a name.
        named = next((min(one - {""}) for one in choices if len(one - {""}) == 1), None)
        if named is None:
            named = "" if {""} in choices else usual[match.found[0]]
        names |= {name: known.get(name, named) for name in match.found}
    return names


def name_apart(found: str, source: str) -> str:
    """For one source's use of a name that others may use too."""
    ending = f" ({source[: MAX_NAME_LENGTH // 2]})"
    return found[: MAX_NAME_LENGTH - len(ending)] + ending


def keep_apart(rows: Rows, sources: Mapping[str, str], known: Mapping[str, str]) -> bool:
    """Take out of their matches the names that were taken out before; False if there is none."""
    any_apart = False
    for _, cells in rows:
        source = sources.get(cells.get("source", ""), cells.get("source", ""))
        if cells.get("structure") and (apart := name_apart(cells["structure"], source)) in known:
            cells["structure"], any_apart = apart, True
    return any_apart


def _by(key: Callable[[str], str], known: Mapping[str, str]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for found, name in known.items():
        names[key(found)].add(name)
    return names
