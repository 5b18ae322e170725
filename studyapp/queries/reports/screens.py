"""What readers said of whole structure sets, as part of the tables of readings and answers."""

import pandas as pd

from studyapp.models import Question

_SCREEN = ["reader_id", "screen"]


def with_screens(
    readings: pd.DataFrame, answers: pd.DataFrame, about: pd.DataFrame, questions: list[Question]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`about` lists the submissions that say something of their screen.

    The last of each screen stands. Its answers and its `missing` go to one of the screen's
    readings, a graded one if there is any, so that they count once.
    """
    standing = about.sort_values("submission").drop_duplicates(_SCREEN, keep="last")
    bearers = readings.sort_values(["cannot_assess", "stimulus"]).drop_duplicates(_SCREEN)
    moved = standing.merge(bearers[[*_SCREEN, "submission"]], on=_SCREEN, suffixes=("", "_to"))
    bearer = moved.set_index("submission")["submission_to"]
    once = answers["question"].isin([each.pk for each in questions if each.per_screen])
    kept = answers[once & answers["submission"].isin(bearer.index)]
    answers = pd.concat([answers[~once], kept.assign(submission=kept["submission"].map(bearer))])
    readings = readings.assign(
        screen=readings["reader"].astype(str) + "-" + readings["screen"].astype(str),
        missing=readings["submission"].map(moved.set_index("submission_to")["missing"]),
    )
    return readings, answers
