"""Side-by-side comparisons."""

from analysis.report.charts.rows import Series, interval_key, interval_plot
from analysis.report.document import Block, Figure, table
from analysis.report.wording import (
    cell,
    count,
    linked,
    listing,
    p_cells,
    percent,
    stated,
    stated_share,
)
from analysis.statistics.preferences import Preferences


def findings(found: Preferences) -> list[str]:
    shares = [
        f"{one.first} to {one.second} in {stated(one.preferred, percent)}"
        for one in found.matches
        if one.structure is None
    ]
    sentences = []
    if 0 < len(shares) <= 3:
        sentences.append(
            f"Counting a tie as half, readers preferred {listing(shares)} of comparisons."
        )
    name, strength = next(iter(found.strengths.items()), ("", None))
    if len(found.strengths) > 2 and strength and strength.value is not None:
        sentences.append(f"The highest Bradley-Terry strength was {name}'s, {stated(strength)}.")
    sentences.append(f"Readers agreed on their choices with an alpha of {stated(found.alpha)}.")
    return [" ".join(sentences)]


def side_by_side(found: Preferences) -> list[Block]:
    blocks: list[Block] = [
        f"Ties made up {stated_share(found.ties)} of comparisons. In the others, the left side "
        f"was chosen in {stated_share(found.left_preferred)}.",
    ]
    if not found.matches:
        return [*blocks, "Results by source are hidden until the study is unblinded."]
    several = any(one.structure is not None for one in found.matches)
    strengths = [Series(name, [one], {"source": [name]}) for name, one in found.strengths.items()]
    return [
        *blocks,
        *table(
            "Comparisons",
            "The first source against the second. A tie counts half. P is against 50%, and "
            "allows for repeated patients; Holm P adjusts it for the number of comparisons.",
            [
                {
                    "Sources": linked(
                        f"{one.first}, {one.second}",
                        source=[one.first, one.second],
                        structure=one.structure,
                    ),
                    "Structure": (one.structure or "All") if several else None,
                    "Wins": count(one.wins),
                    "Ties": count(one.ties),
                    "Losses": count(one.losses),
                    "Preferred (95% CI)": cell(one.preferred, percent),
                    **p_cells(one.p),
                }
                for one in found.matches
            ],
        ),
        Figure(
            "strengths",
            f"Bradley-Terry strengths. {interval_key(strengths)}",
            interval_plot(strengths, "Strength (log odds; the mean is 0)"),
        ),
        *table(
            "Strengths",
            "Bradley-Terry strengths. The difference of two is the log odds of a preference.",
            [
                {"Source": name, "Comparisons": count(one.n), "Strength (95% CI)": cell(one)}
                for name, one in found.strengths.items()
            ],
        ),
    ]
