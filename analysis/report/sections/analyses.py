"""The statistical methods, naming only the analyses that this report holds."""

from importlib.metadata import version

from analysis.report.wording import listing, percent, plural, points, sentences
from analysis.statistics.cutoffs import FOLDS
from analysis.statistics.inputs import Facts
from analysis.statistics.intervals import DOMINANT, NEAR_THE_END
from analysis.statistics.jackknife import MAX_GROUPS, MIN_PATIENTS
from analysis.statistics.results import RatingResults, Results
from analysis.statistics.significance import SMALL_SAMPLE

LIBRARIES = ("krippendorff", "NumPy", "SciPy", "pandas")


def statistical_methods(results: Results) -> list[str]:
    found, facts = results.ratings, results.data.facts
    libraries = listing([f"{name} {version(name)}" for name in LIBRARIES])
    paragraphs = [
        _agreement(results),
        sentences(found and _metrics(found), found and _sources(found, facts)),
        sentences(
            _intervals(results),
            _tests(results),
            f"We used {facts.software}, with {libraries}.",
        ),
    ]
    return list(filter(None, paragraphs))


def _agreement(results: Results) -> str:
    found, choices = results.ratings, results.preferences
    return sentences(
        f"Analyses used first reads{' at their latest revision' * bool(results.conduct.revised)}.",
        found
        and "Agreement was measured by Krippendorff's alpha with the ordinal metric and Gwet's AC2 "
        "with linear weights over the declared scale, and for each pair of readers by AC2 and "
        "Kendall's tau-b on the items that both rated.",
        choices
        and "Agreement on side-by-side choices was measured by Krippendorff's ordinal alpha, over "
        "three grades: for the source that its pair's comparisons favoured, a tie, and against it.",
        results.repeats and "Agreement within readers was the AC2 of first reads and repeats.",
        found
        and found.thresholds
        and "A cumulative logit model, with a normally distributed quality for each item and "
        "thresholds for each reader, was fitted to the items rated at least twice by weakly "
        "penalised marginal likelihood. The thresholds' share of disagreement was the part of the "
        "expected squared difference between two readers' grades that came from their differing "
        "expected grades, corrected for bias by a jackknife over items.",
        found
        and any(one.value is not None for one in found.paper.icc.values())
        and "Dependence within patients was measured by the one-way intraclass correlation (ICC).",
        choices
        and choices.strengths
        and "In the share preferred and in Bradley-Terry strengths a tie was half a win; for the "
        "strengths, one tie was added for each pair of sources.",
    )


def _metrics(found: RatingResults) -> str:
    paper = found.paper
    return sentences(
        paper.correlations
        and "Metrics were related to ratings by tau-b, with any infinite distance ranked worst.",
        any(one.h is not None for one in paper.disagreement.contrasts)
        and f"Items whose ratings spanned at least {plural(paper.disagreement.span, 'grade')} "
        "were compared with the other items rated at least twice by the Kruskal-Wallis test.",
        found.ranking.choice and "Metrics were ranked by their absolute tau with the mean rating.",
        found.tolerance_sweep.choice and "Tolerances of surface Dice were ranked by that tau.",
        (found.cutoffs or found.triage)
        and "An item was acceptable if more than half of its readers accepted it.",
        found.cutoffs
        and "A metric's cut-off for acceptable items maximised Youden's index, and was scored by "
        f"cross-validation over patients in up to {FOLDS} folds.",
        found.triage
        and found.triage.reviews
        and "Uncertainty was judged by the share of unacceptable items that a review of the most "
        "doubtful would catch, and by the area under the ROC curve (AUC).",
        (
            found.ranking.choice
            or found.tolerance_sweep.choice
            or (found.triage and found.triage.choice)
        )
        and "Each choice of a best candidate was made again without each patient, and scored on "
        "those left out.",
    )


def _sources(found: RatingResults, facts: Facts) -> str:
    differences = found.source_differences
    return sentences(
        differences
        and "Sources were compared within cases and structures, by the readers who rated both.",
        any(one.acceptable and one.acceptable.low is not None for one in differences)
        and "The interval of a difference in acceptable share allowed for one further discordant "
        "pair in each direction.",
        any(one.non_inferior is not None for one in differences)
        and facts.margin
        and f"Non-inferiority to {facts.reference} required its lower 95% limit to exceed "
        f"{points(-facts.margin)} percentage points, with no adjustment for multiplicity.",
        found.guesses
        and "Readers' ability to tell a person from a model was measured by balanced accuracy.",
    )


def _intervals(results: Results) -> str:
    found, known = results.ratings, results.data.facts.patients_known
    unit = "patients" if known else "cases"
    if results.conduct.patients < MIN_PATIENTS:
        return f"No confidence intervals are given, as there were fewer than {MIN_PATIENTS} {unit}."
    grouped = f" in {MAX_GROUPS} groups" * (results.conduct.patients > MAX_GROUPS)
    return sentences(
        not known and "No patients were given, so each case was taken for a different patient.",
        f"Standard errors came from a jackknife over {unit}{grouped}, with readers treated as "
        f"fixed, and gave 95% confidence intervals with a t quantile wherever at least "
        f"{MIN_PATIENTS} {unit} contributed.",
        "Shares and AUCs had Wilson's interval at the effective sample size, and coefficients "
        f"beyond ±{NEAR_THE_END} had theirs on Fisher's z scale.",
        found
        and any(one.low is not None for one in found.paper.icc.values())
        and "The ICC's interval was formed on the log of F.",
        f"Where one grade had over {percent(DOMINANT)} of ratings, alpha's upper limit allowed for "
        "one further item on which readers agreed on the next commonest grade.",
        found
        and "Where one value was that common, the standard error of a tau or an AUC was at least "
        "that for independent items.",
        found
        and found.thresholds
        and "The ordinal model's replicates were one Newton step from the full fit, and the "
        f"thresholds' share had the larger of the standard errors over {unit} and over items.",
    )


def _tests(results: Results) -> str:
    found = results.ratings
    paired = (found and found.source_differences) or (
        results.preferences and results.preferences.matches
    )
    return sentences(
        "P values were two-sided, and Holm-adjusted within each family of tests.",
        found
        and f"Rank tests were asymptotic, or by permutation with fewer than {SMALL_SAMPLE} items "
        "in a sample or group. Where a patient gave several items and there was an interval, we "
        "took the larger of that P and the jackknife's.",
        paired
        and "Sources were tested with the jackknife. If it gave no interval, or they differed in "
        f"fewer than {SMALL_SAMPLE} patients, we also permuted the signs of patients' differences, "
        "and took the larger P.",
    )
