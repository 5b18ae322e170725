"""Simulated studies with known truth, for the tests and benchmarks of the statistics."""

import itertools

import numpy as np
import pandas as pd

from analysis.statistics.inputs import Dataset, Facts
from analysis.statistics.scale import Scale
from studyapp.standalone.agreement import DESCRIPTIONS

SCALE = Scale(
    ("1", "2", "3", "4"),
    ("Not acceptable", "Moderate changes", "Minor changes", "No changes"),
    acceptable_from="3",
)
CUTS = np.array([-2.6, -0.9, 1.3])
SPREAD = 1.6
WITHIN_PATIENT = 0.3  # the share of quality's variance that a patient's cases have in common


def planted_thresholds(readers, strictness=1.0):
    return CUTS + strictness * np.linspace(-1, 1, readers)[:, None]


def qualities(generator, patients):
    shared = generator.normal(size=patients.max() + 1)[patients]
    own = generator.normal(size=len(patients))
    return SPREAD * (WITHIN_PATIENT**0.5 * shared + (1 - WITHIN_PATIENT) ** 0.5 * own)


def grades(generator, quality, thresholds):
    seen = quality + generator.logistic(size=len(quality))
    return 1 + (seen[:, None] > thresholds).sum(axis=1)


def metrics_for(generator, quality):
    def noisy(noise):
        return quality + noise * generator.normal(size=len(quality))

    def share(noise, middle):
        return 1 / (1 + np.exp(-(middle + 0.35 * noisy(noise))))

    return {
        "dice": share(2.5, 1.1),
        "hd95_mm": np.exp(1.6 - 0.35 * noisy(1.0)),
        "surface_dice": share(1.8, 0.4),
        "relative_volume_error": 0.05 * noisy(6),
        "volume_similarity": share(4, 2.4),
        "sensitivity": share(3, 1.2),
        "specificity": share(8, 8.5).round(6),
        "prediction_volume_ml": np.exp(3 + 0.1 * noisy(8)),
        "surface_area_mm2": np.exp(8.5 + 0.06 * noisy(9)),
        "sphericity": share(5, 0.2),
        "u_labelled": 0.3 * (1 - share(2, 0.5)),
    }


def study(seed=0, cases=60, readers=8, patients=11, sets=2, strictness=1.0, repeats=4, lift=0):
    """By default the design of Hoebel et al.: two sets of 30 cases, with four readers each.

    `lift` raises every rating's log odds, as a good model would.
    """
    generator = np.random.default_rng(seed)
    patient = generator.permutation(
        np.r_[np.arange(patients), generator.integers(patients, size=cases - patients)]
    )
    quality = qualities(generator, patient)
    case, reader = np.nonzero(np.arange(cases)[:, None] % sets == np.arange(readers) % sets)
    again = (case < repeats * sets) & (reader < 6)
    kind = np.repeat(["main", "repeat"], [len(case), again.sum()])
    case, reader = np.r_[case, case[again]], np.r_[reader, reader[again]]
    ids = np.array([f"S{n:06}" for n in range(cases)], dtype=object)
    ratings = pd.DataFrame(
        {
            "item": ids[case],
            "patient": np.array([f"P{n:05}" for n in range(patients)], dtype=object)[patient[case]],
            "reader": np.array([f"R{n + 1:02}" for n in range(readers)], dtype=object)[reader],
            "case_set": np.array(list("ABCDEFGH"), dtype=object)[case % sets],
            "kind": kind,
            "rating": grades(
                generator, quality[case] + lift, planted_thresholds(readers, strictness)[reader]
            ),
        }
    )
    metrics = pd.DataFrame({"item": ids, **metrics_for(generator, quality)})
    facts = Facts(title="A simulated study", synthetic=True)
    return Dataset(SCALE, ratings, metrics, descriptions=DESCRIPTIONS, facts=facts)


def rich_study(seed=0, cases=40, readers=6, **facts):
    """Three sources, two structures, and every kind of reading."""
    generator = np.random.default_rng(seed)
    shifts = {"expert": 0.8, "model A": 0.7, "model B": -1.0}
    items = pd.MultiIndex.from_product(
        [range(cases), ["oedema", "tumour"], shifts], names=["case", "structure", "source"]
    ).to_frame(index=False)
    items["item"] = [f"S{n:03}" for n in generator.permutation(len(items))]
    items["patient"] = "P" + (items["case"] // 2).astype(str)
    items["quality"] = qualities(generator, items["case"].to_numpy()) + items["source"].map(shifts)
    rows = items.merge(pd.DataFrame({"number": range(readers)}), how="cross").assign(
        kind="main", day=0
    )
    rows = pd.concat(
        [
            rows,
            rows[rows["case"] < 2].assign(kind="repeat", day=15),
            rows[rows["case"] == 3].assign(kind="practice"),
            rows[(rows["case"] > 30) & (rows["number"] == 0)].assign(kind="routed", number=readers),
        ],
        ignore_index=True,
    )
    thresholds = planted_thresholds(readers + 1)[rows["number"]]
    rows["rating"] = grades(generator, rows["quality"].to_numpy(), thresholds).astype(str)
    rows.loc[[100, 200], "rating"] = None
    rows["reader"] = "R" + (rows["number"] + 1).astype(str)
    rows["specialty"] = np.where(rows["number"] % 2, "Radiology", "Radiation oncology")
    rows["sitting"], rows["revision"] = 1 + (rows["day"] > 0), 1 + (rows.index == 7)
    rows["seconds"] = generator.lognormal(3, 0.5, len(rows)).round(1)
    rows["submitted_at"] = pd.Timestamp("2025-03-01", tz="UTC") + pd.to_timedelta(rows["day"], "D")
    suspicion = np.where(rows["source"] == "expert", 0.4, 0.65)
    rows["guess"] = np.where(generator.random(len(rows)) < suspicion, "model", "person")
    quality = items["quality"].to_numpy()
    metrics = pd.DataFrame({"item": items["item"], **metrics_for(generator, quality)})
    for tolerance, noise in ((0.5, 4), (1, 2), (2, 1), (3, 2), (5, 4), (10, 8)):
        metrics[f"surface_dice_{tolerance}mm"] = quality + noise * generator.normal(size=len(items))
    metrics["pairwise_dice"] = 1 / (
        1 + np.exp(-2 - 0.3 * (quality + generator.normal(size=len(items))))
    )
    metrics["flagged"] = metrics["pairwise_dice"] < 0.85
    metrics.loc[quality.argmin(), "hd95_mm"] = np.inf
    answers = rows.head(90)[["item", "reader", "kind"]].assign(
        question="What is wrong?",
        answer=["Too large", "Too small", "Too large"] * 30,
        free_text=False,
    )
    known = {
        "title": "Three sources, simulated",
        "synthetic": True,
        "reference": "expert",
        "origins": {"expert": "person", "model A": "model", "model B": "model"},
        "margin": 0.15,
        "seed": 7,
        "washout_days": 14,
        "amendments": ("2025-03-10: a reader was added.",),
    }
    return Dataset(
        SCALE,
        rows,
        metrics,
        answers=answers,
        descriptions=DESCRIPTIONS,
        facts=Facts(**known | facts),
    )


def side_by_side(strengths, seed=0, cases=40, readers=4, ties=0.15, **facts):
    generator = np.random.default_rng(seed)
    rows = []
    for case in range(cases):
        for number, pair in enumerate(itertools.combinations(strengths, 2)):
            for reader in range(readers):
                left, right = generator.permutation(pair).tolist()
                wins = strengths[left] - strengths[right] + generator.logistic() > 0
                choice = "tie" if generator.random() < ties else "left" if wins else "right"
                rows.append((f"S{case}-{number}", f"C{case}", f"R{reader}", left, right, choice))
    table = pd.DataFrame(rows, columns=["item", "case", "reader", "left", "right", "choice"])
    return Dataset(comparisons=table, facts=Facts(synthetic=True, **facts))
