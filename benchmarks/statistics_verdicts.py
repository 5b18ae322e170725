"""Checks verdicts on sources against planted truth, with readers drawn anew for each study.

python -m benchmarks.statistics_verdicts

It fails if a target is missed.
"""

from itertools import pairwise, product

import click
import numpy as np
from scipy.special import ndtr, ndtri

from analysis.statistics.intervals import UNBOUNDED
from analysis.statistics.random_readers import Design
from analysis.statistics.share_differences import ShareDifference

MARGIN = 0.1
MOST_FALSE_DIFFERENCES, LEAST_COVERAGE, MOST_FALSE_CLAIMS, LEAST_POWER = 0.07, 0.92, 0.045, 0.45
# Shares of the variance of what a reader sees; the rest is noise. With this `FAVOUR`, readers'
# differences between two equal sources have a standard deviation of 6 points at 75% acceptable.
CASE, OUTLINE, STRICTNESS, FAVOUR = 0.2, 0.2, 0.06, 0.018
PATIENT = 0.3  # the part of the first two that a patient's structures have in common


class Study:
    """Each patient has one case. `sets` is "full", "split" or "2 of n"."""

    def __init__(self, readers, patients, structures=1, sets="full", favour=FAVOUR):
        case, who = np.arange(patients)[:, None], np.arange(readers)
        # Of three readers, each has a set of their own.
        count = 3 if readers == 3 else 2
        rates = {
            "full": np.ones((patients, readers), bool),
            "split": case % count == who % count,
            "2 of n": (who == case % readers)
            | (who == (case + 1 + case // readers % (readers - 1)) % readers),
        }[sets]
        self.item, self.reader = np.nonzero(rates.repeat(structures, axis=0))
        self.design = Design(self.reader, self.item // structures)
        self.readers, self.shape, self.favour = readers, (patients, structures), favour

    def seen(self, rng, sources):
        """For each of some equal sources, a standard normal value for each rating."""

        def of_items(share):
            values = PATIENT**0.5 * rng.normal(size=(self.shape[0], 1))
            values = values + (1 - PATIENT) ** 0.5 * rng.normal(size=self.shape)
            return share**0.5 * values.ravel()[self.item]

        def of_readers(share):
            return share**0.5 * rng.normal(size=self.readers)[self.reader]

        common = of_items(CASE) + of_readers(STRICTNESS)
        noise = (1 - CASE - OUTLINE - STRICTNESS - self.favour) ** 0.5
        return [
            common
            + of_items(OUTLINE)
            + of_readers(self.favour)
            + noise * rng.standard_normal(len(common))
            for _ in range(sources)
        ]

    def difference(self, first, second):
        return ShareDifference.of(self.design, first, second)


def accepted(seen, share):
    return 1.0 * (seen < ndtri(share))


def errors(study, share, studies, rng):
    """How often each of `COLUMNS` happened."""
    cuts, found = ndtri(share) + np.array([-0.8, 0, 0.8]), []
    for _ in range(studies):
        ours, theirs = study.seen(rng, 2)
        reference = accepted(theirs, share)
        equal = study.difference(accepted(ours, share), reference)
        gap, level = equal.estimate(), equal.second.share()
        worse = study.difference(accepted(ours, share - MARGIN), reference).estimate()
        rating = study.design.mean(3.0 - cuts.searchsorted(ours)).estimate(UNBOUNDED)
        preferred = study.design.mean(0.5 + np.sign(np.trunc(2 * (ours - theirs))) / 2).share()
        found.append(
            [
                not gap.low <= 0 <= gap.high,
                (equal.gap.p_value(gap.value) or 1) < 0.05,
                not preferred.low <= 0.5 <= preferred.high,
                level.low <= share <= level.high,
                rating.low is not None and rating.low <= ndtr(cuts).sum() <= rating.high,
                worse.low <= -MARGIN <= worse.high,
                worse.low > -MARGIN,
            ]
        )
    return np.mean(found, axis=0)


COLUMNS = (
    *("false: interval", "false: P", "false: preference"),
    *("covered: share", "covered: mean", "covered: difference"),
    "false non-inferiority",
)


def targets(studies, seed):
    designs = [
        (*design, 0.75) for design in product((3, 5, 10), (20, 200), (1, 20), ("full", "split"))
    ]
    designs += [(readers, 60, 1, "full", 0.75) for readers in (3, 4, 5, 10)]
    designs += [(8, 60, 1, "split", 0.75), (6, 60, 1, "2 of n", 0.75), (6, 20, 20, "2 of n", 0.75)]
    designs += [(r, patients, 1, "full", 0.9) for r in (3, 5, 10) for patients in (20, 200)]
    print("readers, patients, structures, sets, acceptable:", ", ".join(COLUMNS))
    rows = []
    for number, (*design, share) in enumerate(designs):
        rows.append(errors(Study(*design), share, studies, np.random.default_rng([seed, number])))
        print(*design, share, *(f"{100 * one:.1f}" for one in rows[-1]), sep=" | ", flush=True)
    rows = np.array(rows)
    return (
        rows[:, :3].max() <= MOST_FALSE_DIFFERENCES
        and rows[:, 3:6].min() >= LEAST_COVERAGE
        and rows[:, 6].max() <= MOST_FALSE_CLAIMS
    )


def power(studies, seed):
    found = []
    for favour in (FAVOUR, 0):
        study, rng = Study(5, 30, favour=favour), np.random.default_rng([seed, 100])
        shown = [
            study.difference(*(accepted(one, 0.9) for one in study.seen(rng, 2))).estimate().low
            > -MARGIN
            for _ in range(2 * studies)
        ]
        found.append(np.mean(shown))
        print(f"Power {'with' if favour else 'without'} favoured sources: {found[-1]:.1%}")
    return min(found) >= LEAST_POWER


def worse_ratings(studies, seed):
    """A perfect model's ratings turn bad one at a time, in random order."""
    print("readers | patients | reference | steps | to 'shown' | largest rise of the lower limit")
    for readers, patients, share in ((3, 100, 1), (5, 60, 1), (3, 100, 0.9), (5, 30, 0.9)):
        study, rng = Study(readers, patients), np.random.default_rng([seed, 200])
        steps = []
        for _ in range(studies // 40):
            reference = accepted(study.seen(rng, 1)[0], share)
            order = rng.permutation(len(reference))
            lows = [
                study.difference(1.0 * (order >= bad), reference).estimate().low
                for bad in range(round(len(order) * (1.1 - share)))
            ]
            steps += pairwise(lows)
        before, after = np.array(steps).T
        flips = ((before <= -MARGIN) & (after > -MARGIN)).sum()
        print(
            readers, patients, share, len(steps), flips, f"{(after - before).max():.3f}", sep=" | "
        )
    return True


PARTS = {"targets": targets, "power": power, "worse-ratings": worse_ratings}


@click.command()
@click.option("--studies", default=3000)
@click.option("--seed", default=10_000)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(studies, seed, parts):
    if missed := [name for name in parts or PARTS if not PARTS[name](studies, seed)]:
        raise click.ClickException(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
