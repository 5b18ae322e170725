"""Side-by-side comparisons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from analysis.report.charts.forest import ForestRow, forest_plot
from analysis.report.charts.rows import interval_key, stacked_bars
from analysis.report.charts.shares import MOST_STRUCTURES, Share, share_grid
from analysis.report.document import Block, Figure, Finding, Row, Section, table
from analysis.report.sections.agreement import within_readers
from analysis.report.sections.conduct import HIDDEN
from analysis.report.wording import (
    cell,
    count,
    decimal,
    for_whom,
    linked,
    p_cells,
    percent,
    plural,
    selection,
    sentences,
    some_of,
    stated,
    stated_share,
    structure_name,
)
from analysis.statistics.inputs import Dataset
from analysis.statistics.preferences import Match, Preferences

MOST_ROWS = 30  # of the forest plot
UNCLEAR = "not told apart from"


def _turned(match: Match) -> Match:
    """The same, from the second source's side."""
    share = match.preferred
    value, low, high = (None if v is None else 1 - v for v in (share.value, share.high, share.low))
    return replace(
        match,
        first=match.second,
        second=match.first,
        wins=match.losses,
        losses=match.wins,
        preferred=replace(share, value=value, low=low, high=high),
    )


def _by_source(found: Preferences) -> dict[str, list[Match]]:
    """Each source's matches, with itself first. The strongest source comes first."""
    own: dict[str, list[Match]] = {name: [] for name in found.strengths}
    for match in found.matches:
        own[match.first].append(match)
        own[match.second].append(_turned(match))
    return own


def _share(match: Match) -> float:
    return match.preferred.value or 0


def first_page(found: Preferences, data: Dataset) -> list[Block]:
    line = f"Agreement, for these readers: alpha of their choices was {stated(found.alpha)}."
    if not found.matches:
        return [HIDDEN, line]
    own = _by_source(found)
    absent = [] if data.absent is None else data.absent.query("~by_design")["source"].tolist()
    # Of two sources, the second's verdict would be the first's again.
    named = [name for place, name in enumerate(own) if len(own) > 2 or not place or name in absent]
    verdicts = [_verdict(name, own[name], absent.count(name)) for name in named]
    return [*verdicts, _figure(own), line]


def _verdict(name: str, matches: Sequence[Match], absent: int) -> Finding:
    wholes = [one for one in matches if one.structure is None]
    parts = [one for one in matches if one.structure is not None]
    outcomes: dict[str, list[str]] = {"preferred to": [], "less liked than": [], UNCLEAR: []}
    for one in wholes:
        words = "preferred to" if _share(one) > 0.5 else "less liked than"
        outcomes[words if one.p.significant else UNCLEAR].append(one.second)
    verdict = "; ".join(
        f"{words} {some_of(names, 2)}" for words, names in outcomes.items() if names
    )
    whom = next(filter(None, (for_whom(one.preferred) for one in wholes)), "")
    worst = min(parts, key=_share, default=None)
    hardest = min(wholes, key=_share)
    text = sentences(
        f"Against {hardest.second}{', its hardest rival,' * (len(wholes) > 1)} it won "
        f"{stated(hardest.preferred, percent)} of comparisons, counting a tie as half.",
        worst
        and f"Its worst structure was {structure_name(worst.structure)}: "
        f"{percent(_share(worst))} against {worst.second}.",
        absent and f"This leaves out {plural(absent, 'segmentation')} that it failed to give.",
    )
    return Finding(f"{name}{', on average' * bool(parts)}{whom and f',{whom}'}: {verdict}.", text)


def _figure(own: dict[str, list[Match]]) -> Figure:
    tallies: dict[tuple[str | None, str], list[int]] = defaultdict(lambda: [0, 0, 0])
    for name, matches in own.items():
        for one in matches:
            for place, n in enumerate((one.losses, one.ties, one.wins)):
                tallies[one.structure, name][place] += n
    shares = {
        (structure, name): Share(
            wins + ties / 2 if ties % 2 else wins + ties // 2,
            losses + ties + wins,
            selection(source=name, structure=structure),
        )
        for (structure, name), (losses, ties, wins) in tallies.items()
    }
    by_share = sorted(shares, key=lambda key: shares[key].value)
    names = list(dict.fromkeys(structure for structure, _ in by_share if structure is not None))
    if not names:
        bars = [(name, tallies[None, name], selection(source=name)) for name in own]
        drawing = stacked_bars(bars, ["Lost", "Tie", "Won"], step=30, title="Share of comparisons")
        return Figure("choices-by-source", "How each source's comparisons ended.", drawing)
    rows = [None, *names[:MOST_STRUCTURES]]
    cells = {
        (row, column): shares[structure, name]
        for row, structure in enumerate(rows)
        for column, name in enumerate(own)
        if (structure, name) in shares
    }
    caption = sentences(
        "Comparisons won (n/N) by structure and source, most one-sided first. A tie counts half.",
        names[MOST_STRUCTURES:] and f"These are {MOST_STRUCTURES} of {len(names)} structures.",
    )
    drawing = share_grid([*map(structure_name, rows)], list(own), cells, "Won", 0.5)
    return Figure("structures-by-sources", caption, drawing)


def main_section(found: Preferences) -> Section:
    blocks: list[Block] = [
        f"Ties made up {stated_share(found.ties)} of comparisons. In the others, the left side "
        f"was chosen in {stated_share(found.left_preferred)}.",
        *within_readers(found.repeats),
    ]
    if found.matches:
        blocks.append(_forest(found))
    if len(found.strengths) > 2:
        rows = [ForestRow(n, one, selection(source=n)) for n, one in found.strengths.items()]
        caption = (
            "Bradley-Terry strengths: the difference of two is the log odds of a preference. "
            + interval_key(found.strengths.values())
        )
        drawing = forest_plot(rows, "Strength (log odds; the mean is 0)", decimal, {0: ""})
        blocks.append(Figure("strengths", caption, drawing))
    return Section("preferences", "Side by side", blocks, ["matches", "repeats"])


def _forest(found: Preferences) -> Figure:
    own, groups = _by_source(found), defaultdict(list)
    order = list(own)
    for one in (match for matches in own.values() for match in matches):
        if order.index(one.first) < order.index(one.second):
            groups[one.first, one.second].append(one)
    room = max(1, MOST_ROWS // len(groups))
    rows = [
        ForestRow(
            " to ".join(pair) if one.structure is None else structure_name(one.structure),
            one.preferred,
            selection(source=pair, structure=one.structure),
            one.structure is not None,
        )
        for pair, matches in list(groups.items())[:MOST_ROWS]
        for one in sorted(matches, key=lambda m: (m.structure is not None, _share(m)))[:room]
    ]
    caption = sentences(
        f"How often the first source was preferred{for_whom(rows[0].estimate)}; a tie counts half.",
        any(row.part for row in rows)
        and "Bold rows are all structures together, with the first source's worst below them.",
        len(rows) < len(found.matches) and "The supplement has the rest.",
        interval_key(row.estimate for row in rows),
    )
    drawing = forest_plot(rows, "Preferred (%)", percent, {0.5: "Equal"}, scale=100)
    return Figure("preferences", caption, drawing)


def supplement(found: Preferences) -> Section:
    def rows(pooled: bool) -> list[Row]:
        return [
            {
                "Sources": linked(
                    f"{one.first}, {one.second}",
                    source=[one.first, one.second],
                    structure=one.structure,
                ),
                "Structure": one.structure,
                "Wins": count(one.wins),
                "Ties": count(one.ties),
                "Losses": count(one.losses),
                "Preferred (95% CI)": cell(one.preferred, percent),
                **p_cells(one.p),
            }
            for one in found.matches
            if (one.structure is None) == pooled
        ]

    caption = (
        "The first source against the second. A tie counts half. P is against 50%, and Holm P "
        "adjusts it for this table's comparisons."
    )
    blocks = [
        *table("Comparisons", caption, rows(True)),
        *table("Comparisons by structure", caption, rows(False), detail=True),
        *table(
            "Strengths",
            "Bradley-Terry strengths. The difference of two is the log odds of a preference.",
            [
                {"Source": name, "Comparisons": count(one.n), "Strength (95% CI)": cell(one)}
                for name, one in found.strengths.items()
            ],
        ),
    ]
    return Section("matches", "Comparisons in detail", blocks)
