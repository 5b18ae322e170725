"""The statistical methods, naming only the analyses that this report holds."""

from importlib.metadata import version

from analysis.report.wording import listing, percent, plural, points, sentences
from analysis.statistics.cutoffs import FOLDS, MIN_ITEMS, RESAMPLES
from analysis.statistics.inputs import Dataset
from analysis.statistics.intervals import DOMINANT
from analysis.statistics.jackknife import MAX_GROUPS, MIN_PATIENTS
from analysis.statistics.results import RatingResults, Results
from analysis.statistics.significance import SMALL_SAMPLE

LIBRARIES = ("krippendorff", "NumPy", "SciPy", "pandas")


def statistical_methods(results: Results) -> list[str]:
    found, facts = results.ratings, results.data.facts
    libraries = listing([f"{name} {version(name)}" for name in LIBRARIES])
    paragraphs = [
        sentences(
            found and _sources(found, results.data),
            results.preferences
            and results.preferences.strengths
            and "In the share preferred and in Bradley-Terry strengths a tie was half a win; for "
            "the strengths, one tie was added for each pair of sources.",
        ),
        _intervals(results),
        _agreement(results),
        _metrics(found) if found else "",
        sentences(_tests(results), f"We used {facts.software}, with {libraries}."),
    ]
    return list(filter(None, paragraphs))


def _sources(found: RatingResults, data: Dataset) -> str:
    differences, facts = found.source_differences, data.facts
    wholes = [one for one in found.sources or found.all_sources if one.structure is None]
    failed = any(one.with_failures and one.expected > one.rated for one in wholes)
    lacking = any(one.absent or one.absent_by_design for one in wholes)
    return sentences(
        differences
        and "Sources were compared on pairs of ratings of one case and structure by one reader.",
        failed
        and "Acceptable shares were computed twice: on the grades given, and with every failure as "
        "unacceptable. A failure was a “cannot assess”, or an absent segmentation, which counted "
        "once for each reader who would have rated it.",
        lacking and _absences(data),
        any(one.non_inferior is not None for one in differences)
        and facts.margin
        and f"Non-inferiority to {facts.reference} required the lower 95% limit of the difference "
        f"to exceed {points(-facts.margin)} percentage points{' both ways' * failed}, with no "
        "adjustment for the number of sources or structures.",
        found.guesses
        and "Readers' ability to tell a person from a model was measured by balanced accuracy.",
    )


def _absences(data: Dataset) -> str:
    if data.absent is not None:
        return (
            "An absence was by design, and no failure, if the source drew that structure in no "
            "case, if the reference lacked it too, or if a person had not been given the case."
        )
    if data.facts.absent_by_design:
        return "Every absent segmentation was declared to be absent by design, and no failure."
    return (
        "The table did not say what had been planned, so absences were inferred from the other "
        "sources. One was by design, and no failure, if the source was never rated on that "
        "structure, in that case set or by those readers, if the reference lacked it too, if "
        "sources took turns, or if the study was unfinished."
    )


def _intervals(results: Results) -> str:
    found, known = results.ratings, results.data.facts.patients_known
    unit = "patients" if known else "cases"
    assumed = "No patients were given, so each case was taken for a different patient." * (
        not known
    )
    if results.conduct.patients < MIN_PATIENTS:
        none = f"No confidence intervals are given, as there were fewer than {MIN_PATIENTS} {unit}."
        return sentences(assumed, none)
    grouped = f" in {MAX_GROUPS} groups" * (results.conduct.patients > MAX_GROUPS)
    share = results.preferences.ties if results.preferences else None
    level = found.paper.overall.level.mean_rating if found else share
    return sentences(
        assumed,
        f"Intervals are 95% confidence intervals (CI). They rest on a jackknife over {unit}"
        f"{grouped} and a t quantile, and need {MIN_PATIENTS} {unit}.",
        "Two readers or fewer gave most of the ratings, so every interval holds for these readers "
        "only."
        if level and level.for_these_readers
        else f"For shares of ratings, means and their differences, readers were random as well as "
        f"{unit} (Obuchowski-Rockette variance, Hillis's degrees of freedom), unless two readers "
        "or fewer gave most of a figure's ratings. Coefficients and cut-offs hold for these "
        "readers only.",
        "Shares had Wilson's limits at the effective sample size, and coefficients had theirs on "
        "Fisher's z scale.",
        found
        and any(
            one.acceptable and one.acceptable.low is not None for one in found.source_differences
        )
        and "A difference of shares had Newcombe's square-and-add limits.",
        f"SegPanel's documentation gives its bounds for extreme shares, for few readers, and for "
        f"samples in which one grade has over {percent(DOMINANT)} of ratings.",
    )


def _agreement(results: Results) -> str:
    found, choices = results.ratings, results.preferences
    rated_twice = found and found.paper.overall.ac2.n
    several = found and any(one.factor == "structure" for one in found.strata)
    return sentences(
        rated_twice
        and f"Agreement was measured{' within each structure' * bool(several)} by Krippendorff's "
        "ordinal alpha, and by Gwet's AC2 and kappa (Cohen's, or Conger's for more than two "
        "readers) with linear weights over the declared scale. Each pair of readers also had "
        "Kendall's tau-b on the items that both rated.",
        rated_twice
        and found
        and found.paper.overall.acceptance
        and "Agreement on accept or reject used the same measures on those two classes.",
        choices
        and "Agreement on side-by-side choices was measured by Krippendorff's ordinal alpha, over "
        "three grades: for the source that its pair's comparisons favoured, a tie, and against it.",
        results.repeats
        and "Agreement within readers was a weighted kappa pooled over all repeats, with chance "
        "taken from the reader's other first reads of that structure.",
        found
        and found.thresholds
        and "Readers' strictness came from a cumulative logit model with a normally distributed "
        "quality for each item and thresholds for each reader. Its share of disagreement was the "
        "part of the expected squared difference between two readers' grades that came from their "
        "differing expected grades.",
        found
        and any(one.value is not None for one in found.paper.icc.values())
        and "Dependence within patients was measured by the one-way intraclass correlation (ICC).",
    )


def _metrics(found: RatingResults) -> str:
    paper, several = found.paper, bool(found.structures)
    tolerances = ", and tolerances of surface Dice," * bool(found.tolerance_sweep.metrics)
    return sentences(
        paper.correlations
        and "Metrics were related to ratings by Kendall's tau-b, with any infinite distance ranked "
        f"worst{', counting pairs of items within each structure' * several}.",
        max(len(found.ranking.metrics), len(found.tolerance_sweep.metrics)) > 1
        and f"Metrics{tolerances} were ranked by their absolute tau with the mean rating. One was "
        "called best only if it beat every rival in a paired test.",
        any(one.h is not None for one in paper.disagreement.contrasts)
        and f"Items whose ratings spanned at least {plural(paper.disagreement.span, 'grade')} "
        "were compared with the other items rated at least twice by the Kruskal-Wallis test"
        f"{', stratified by structure' * several}.",
        (found.cutoffs or found.triage)
        and "An item was acceptable if more than half of its readers accepted it.",
        found.cutoffs
        and f"A metric's cut-off{' for one structure' * several} needed {MIN_ITEMS} items of each "
        f"kind and maximised Youden's index. Its interval came from {RESAMPLES:,} bootstrap "
        f"samples of patients, and it was scored by cross-validation in up to {FOLDS} folds.",
        found.triage
        and found.triage.reviews
        and "Uncertainty was judged by the share of unacceptable items that a review of the most "
        "doubtful would catch, and by the area under the ROC curve (AUC).",
    )


def _tests(results: Results) -> str:
    found = results.ratings
    paired = (found and found.source_differences) or (
        results.preferences and results.preferences.matches
    )
    ranked = found and found.paper.correlations
    return sentences(
        (paired or ranked)
        and "P values were two-sided, and Holm-adjusted within each family of tests.",
        ranked
        and f"Rank tests were asymptotic or, with one structure and fewer than {SMALL_SAMPLE} "
        "items in a group, by permutation. Where a patient gave several items and there was an "
        "interval, we took the larger of that P and the jackknife's.",
        paired
        and "Sources were tested with the standard error of their difference. If there was none, "
        f"or they differed in fewer than {SMALL_SAMPLE} patients, we also permuted the signs of "
        "patients' differences, and took the larger P.",
    )
