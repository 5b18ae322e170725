"""The same simulated ratings, as survey tools export them and as people lay them out."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from analysis.errors import AnalysisError
from analysis.intake.grades import Grades, declare_scale
from studyapp.standalone.agreement import read_dataset
from tests.analysis.test_tables import workbook

RATINGS = {
    "Ann": [1, 2, 3, 4, 4, 3, 2, 4, 3, 1],
    "Ben": [1, 3, 3, 4, 3, 3, 2, 4, 4, 2],
    "Cy": [2, 2, 3, 4, 4, 2, 1, 4, 3, 1],
}
OTHER = [3, 1, 2, 2, 1, 4, 3, 1, 2, 2]  # fits the scale, and is nobody's rating
NUMBERS = range(1, 11)
CASES = [f"Case {n}" for n in NUMBERS]
BY_CASE = list(zip(NUMBERS, *RATINGS.values(), strict=True))
SCALE = "1=Reject,2=Major edits,3=Minor edits,4=Accept"
WORDS = {1: "Reject", 2: "Major edits", 3: "Minor edits", 4: "Accept"}
WHEN = "2025/03/01 10:00:00 AM GMT"


def file(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return io.BytesIO(text.getvalue().encode())


def read(rows, **options):
    return read_dataset(file(rows) if isinstance(rows, list) else rows, SCALE, **options)


def by_reader(data):
    """Each reader's grades, in the order in which the table gave them."""
    groups = data.ratings.groupby("reader", sort=False, observed=True)["rating"]
    return {reader: list(map(int, grades)) for reader, grades in groups}


def assert_read(data, readers=tuple(RATINGS), cases=None):
    assert by_reader(data) == dict(zip(readers, RATINGS.values(), strict=True))
    assert data.ratings["item"].nunique() == 10
    assert cases is None or list(dict.fromkeys(data.ratings["case"])) == list(map(str, cases))


def responses(before, after=(), word=str):
    return [[*before(name), *map(word, grades), *after] for name, grades in RATINGS.items()]


def google(headings, name="Your name"):
    header = ["Timestamp", name, "Years of experience", *headings, "How was the viewer?", "Notes"]
    return [header, *responses(lambda name: [WHEN, name, 3], [2, ""])]


@pytest.mark.parametrize(
    "heading",
    ["Rate each outline [{}]", "{}: How good is the outline?", "Please rate {} (1 = no use)", "{}"],
)
@pytest.mark.parametrize(
    "name", ["Your name", "Email Address", "Who are you?", "Reviewer initials"]
)
def test_google_forms(heading, name):
    assert_read(read(google(map(heading.format, CASES), name)), cases=CASES)


def test_a_grids_rows_are_the_cases_so_that_metrics_match():
    names = [f"lung-{letter}" for letter in "abcdefghij"]
    metrics = pd.DataFrame({"case": names[::-1], "dice": np.arange(10) / 10})
    data = read(google(f"Rate the overall quality [{name}]" for name in names), metrics=metrics)
    assert_read(data, cases=names)
    assert data.metrics.set_index("item")["dice"]["lung-a"] == 0.9


def test_a_form_whose_questions_share_one_title_and_whose_readers_are_anonymous():
    rows = [["Zeitstempel", *["Quality"] * 10], *responses(lambda _: ["01.03.2025 10:00:00"])]
    data = read(rows)
    assert_read(data, ["row 2", "row 3", "row 4"])
    assert "each row counts as a different reader" in " ".join(data.facts.tables[0].sentences)


def two_questions(first, second):
    header = [question.format(case) for case in CASES for question in (first, second)]
    rows = [[WHEN, n, *np.ravel([*zip(g, OTHER, strict=True)])] for n, g in RATINGS.items()]
    return [["Timestamp", "Name", *header], *rows]


@pytest.mark.parametrize("second", ["Your confidence [{}]", "{}: how many lesions?", "{} lesions"])
def test_a_second_question_about_each_case_is_not_pooled_with_the_rating(second):
    assert_read(read(two_questions("Quality [{}]", second)), cases=CASES)


@pytest.mark.parametrize("questions", [("Shape [{}]", "Edges [{}]"), ("Shape", "Edges")])
def test_two_questions_that_could_be_the_rating_are_left_to_the_user(questions):
    with pytest.raises(AnalysisError, match=r'"Shape.*" (is|belongs to) one of several'):
        read(two_questions(*questions))
    assert_read(read(two_questions(*questions), cases=["Shape*"]))
    assert_read(read(two_questions(*questions), ignore=["edges*"]))


@pytest.mark.parametrize(
    ("parts", "role"), [(("liver", "spleen"), "structure"), (("manual", "model A"), "source")]
)
def test_a_grid_for_each_case_gives_structures_or_sources(parts, role):
    ratings = read(two_questions(*(f"{{}} [{part}]" for part in parts))).ratings
    first = ratings[(ratings[role] == parts[0]) & (ratings["reader"] == "Ann")]
    assert (list(first["case"]), list(map(int, first["rating"]))) == (CASES, RATINGS["Ann"])
    assert ratings["item"].nunique() == 20


def test_a_form_that_is_filled_in_once_for_each_case():
    header = ["Timestamp", "Your name", "Which case is this?", "How good is it?", "Confidence"]
    rows = [[WHEN, name, n, g[n - 1], OTHER[n - 1]] for name, g in RATINGS.items() for n in NUMBERS]
    assert_read(read([header, *rows]), cases=NUMBERS)


@pytest.mark.parametrize("question", ["Are you a radiologist?", "Department name", "Mentor's name"])
def test_another_question_is_not_taken_for_the_readers_name(question):
    header = ["Timestamp", question, "Your name", *CASES]
    assert_read(read([header, *responses(lambda name: [WHEN, "Yes", name])]))


def test_a_reader_who_answered_twice_is_refused():
    rows = google(CASES)
    with pytest.raises(AnalysisError, match=r"row 5: Ann has rated Case \d+ already, in row 2"):
        read([*rows, rows[1]])


@pytest.mark.parametrize(
    "own",
    [
        ["ID", "Start time", "Completion time", "Email", "Name", "Last modified time"],
        ["ID", "Startzeit", "Fertigstellungszeit", "E-Mail", "Name", "Total points"],
    ],
)
@pytest.mark.parametrize("signed_in", [True, False])
def test_microsoft_forms(own, signed_in):
    def before(name):
        person = [f"{name}@example.org", name] if signed_in else ["anonymous", ""]
        return [len(name), "3/1/25 10:00:00", "3/1/25 10:05:00", *person, 2, name * (not signed_in)]

    header = [*own, "Name2", *(f"Rate each outline.{case}" for case in CASES), "Points - Case 1"]
    book = workbook(Sheet1=[header, *responses(before, [1], WORDS.get)])
    assert_read(read(io.BytesIO(book)), cases=CASES)


def qualtrics(word=str, ids=True, real=0, preview=1):
    columns = {
        "StartDate": "Start Date",
        "EndDate": "End Date",
        "Status": "Response Type",
        "Progress": "Progress",
        "Finished": "Finished",
        "ResponseId": "Response ID",
        "RecipientLastName": "Recipient Last Name",
        "Q1": "What is your name?",
        **{f"Q2_{n}": f"Rate each outline. - Case {n}" for n in NUMBERS},
        "Q2_DO_1": "Rate each outline. - Display Order - Case 1",
        "Q3_Click Count": "Timing - Click Count",
    }
    imports = [[f'{{"ImportId":"{code}"}}' for code in columns]] * ids
    rows = responses(lambda name: [WHEN, WHEN, real, 100, 1, f"R_{name}", "", name], [2, 3], word)
    trial = [WHEN, WHEN, preview, 100, 1, "R_0", "", "test", *map(word, OTHER), 1, 1]
    return [list(columns), list(columns.values()), *imports, trial, *rows]


@pytest.mark.parametrize(
    "source",
    [
        qualtrics,
        lambda: qualtrics(WORDS.get, real="IP Address", preview="Survey Preview"),
        lambda: io.BytesIO(workbook(Sheet0=qualtrics(ids=False))),
        lambda: pd.read_csv(file(qualtrics())),
    ],
    ids=["numbers", "words", "xlsx", "DataFrame"],
)
def test_qualtrics(source):
    data = read(source())
    assert_read(data, cases=CASES)
    assert "Previews, tests and spam were left out" in " ".join(data.facts.tables[0].sentences)


def test_a_qualtrics_column_goes_by_its_code_too():
    assert_read(read(qualtrics(), cases=[f"Q2_{n}" for n in NUMBERS]))
    assert_read(read(qualtrics(), columns={"reader": "ResponseId"}), ["R_Ann", "R_Ben", "R_Cy"])


@pytest.mark.parametrize(
    ("rating", "other", "complete"),
    [
        ("quality_r{}", "confidence_r{}", "reader_{}_complete"),
        ("tumour_rating_{}", "n_lesions_{}", "form_{}_complete"),
        ("rater{}_score", "rater{}_edits___1", "rater{}_complete"),
        ("Quality", "Time taken", "Complete?"),
    ],
)
def test_redcap_wide(rating, other, complete):
    header = [name.format(n) for n in (1, 2, 3) for name in (rating, other, complete)]
    rows = [
        [n, OTHER[n - 1], *(cell for grade in grades for cell in (grade, OTHER[-n], 2))]
        for n, *grades in BY_CASE
    ]
    data = read([["study_no", "who_grade", *header], *rows])
    assert list(by_reader(data).values()) == list(RATINGS.values())
    assert list(dict.fromkeys(data.ratings["case"])) == list(map(str, NUMBERS))


REPEATING = ["record_id", "redcap_repeat_instrument", "redcap_repeat_instance"]


@pytest.mark.parametrize("named", [True, False])
def test_redcap_with_an_instance_for_each_reader(named):
    rows = [[*REPEATING, "patient_id", "n_lesions", "case_complete", "rater_name", "seg_quality"]]
    for n, *grades in BY_CASE:
        rows.append([n, "", "", f"p{n // 2}", OTHER[n - 1], 2, "", ""])
        for instance, (name, grade) in enumerate(zip(RATINGS, grades, strict=True), 1):
            rows.append([n, "review", instance, "", "", "", name * named, grade])
    data = read(rows)
    assert_read(data, RATINGS if named else "123", NUMBERS)
    assert data.ratings["patient"].nunique() == 6


def test_redcap_with_a_record_for_each_reader():
    rows = [[*REPEATING, "reader_name", "years", "case_number", "rating", "review_complete"]]
    for record, (name, grades) in enumerate(RATINGS.items(), 1):
        rows.append([record, "", "", name, 3, "", "", ""])
        rows += [[record, "review", n, "", "", n, grades[n - 1], 2] for n in NUMBERS]
    data = read(rows)
    assert_read(data, cases=NUMBERS)
    assert not data.facts.patients_known
    assert_read(read([row[:3] + row[4:] for row in rows]), "123", NUMBERS)


def test_redcap_whose_records_could_be_readers_or_cases_is_left_to_the_user():
    rows = [[*REPEATING, "quality"]]
    rows += [[r, "f", n, g[n - 1]] for r, g in enumerate(RATINGS.values(), 1) for n in NUMBERS]
    with pytest.raises(AnalysisError, match="no column of readers"):
        read(rows)
    assert_read(read(rows, columns={"reader": "record_id", "case": REPEATING[2]}), "123", NUMBERS)


def test_redcap_with_an_instance_for_each_lesion():
    rows = [[*REPEATING, "age", "score_r1", "score_r2", "score_r3", "lesion_complete"]]
    rows += [[record, "", "", 60, "", "", "", ""] for record in range(1, 6)]
    rows += [[(n + 1) // 2, "lesion", 2 - n % 2, "", *grades, 2] for n, *grades in BY_CASE]
    data = read(rows)
    assert_read(data, ["score_r1", "score_r2", "score_r3"])
    assert data.ratings["patient"].nunique() == 5


def test_redcap_with_an_event_for_each_reader():
    events = [f"reader_{n}_arm_1" for n in (1, 2, 3)]
    rows = [[n, e, g, 2] for n, *grades in BY_CASE for e, g in zip(events, grades, strict=True)]
    assert_read(read([["record_id", "redcap_event_name", "quality", "f_complete"], *rows]), events)


def test_a_first_column_keeps_the_role_that_it_is_named_for():
    rows = [[f"p{n}", n, name, g[n - 1], 2] for name, g in RATINGS.items() for n in NUMBERS]
    data = read([["patient", "case", "reader", "rating", "review_complete"], *rows])
    assert_read(data, cases=NUMBERS)
    assert data.facts.patients_known


def test_redcap_as_a_survey():
    header = ["record_id", "survey_timestamp", "name", *(f"case{n}_score" for n in NUMBERS)]
    rows = responses(lambda name: [list(RATINGS).index(name) + 1, WHEN, name], [2])
    assert_read(read([[*header, "survey_complete"], *rows]))


@pytest.mark.parametrize(
    ("first", "cases"),
    [
        (["Name"], CASES),
        (["Name"], list(NUMBERS)),
        (["ID", "Name"], [f"HN-{n:03}" for n in NUMBERS]),
        (["Name", "Years of experience"], [f"p{n}" for n in NUMBERS]),
        ([""], CASES),
        (["Participant"], CASES),
        (["Arzt"], [f"Fall {n}" for n in NUMBERS]),
    ],
)
def test_readers_as_rows(first, cases):
    def before(name):
        return [list(RATINGS).index(name) + 1 if h[:2] in ("ID", "Ye") else name for h in first]

    summary = ["" if h[:2] in ("ID", "Ye") else "Consensus" for h in first] + OTHER
    assert_read(read([[*first, *cases], *responses(before), summary]), cases=cases)


def test_a_row_of_other_data_is_no_reader():
    rows = [["Name", *CASES], *responses(lambda name: [name]), ["WHO grade", *OTHER]]
    with pytest.raises(AnalysisError, match='row 5: "WHO grade" looks like other data'):
        read(rows)


@pytest.mark.parametrize("readers", [list(RATINGS), ["R1", "R2", "R3"]])
def test_cases_may_stand_under_name_too(readers):
    assert_read(read([["Name", *readers], *([f"p{n}", *g] for n, *g in BY_CASE)]), readers)


def test_a_long_table_with_its_readers_under_name():
    rows = [[name, n, grades[n - 1]] for name, grades in RATINGS.items() for n in NUMBERS]
    assert_read(read([["Name", "Case", "Score"], *rows]))


@pytest.mark.parametrize("header", [["Name", *"abcdefghij"], ["", *NUMBERS], ["ID", *NUMBERS]])
def test_a_table_that_reads_either_way_is_left_to_the_user(header):
    rows = [header, *responses(lambda name: [name])]
    with pytest.raises(AnalysisError, match="readers could be its rows or its columns"):
        read(rows)
    assert_read(read(rows, layout="reader-rows"))


def test_cases_that_go_by_their_time_are_not_taken_for_a_forms_responses():
    rows = [["Acquired", *RATINGS], *([f"2025-03-{n:02} 10:00", *g] for n, *g in BY_CASE)]
    with pytest.raises(AnalysisError, match="readers could be its rows or its columns"):
        read(rows)
    assert_read(read(rows, layout="reader-columns"))


READERS = [
    list(RATINGS),
    ["AB", "CD", "EF"],
    ["Reader 1", "Reader 2", "Reader 3"],
    ["Dr Lee", "Dr Stage", "Prof. Roy"],
    ["Radiologist", "Resident", "Student"],
]


def beside(readers, heading, values=OTHER):
    return [["case", heading, *readers], *([n, values[n - 1], *g] for n, *g in BY_CASE)]


@pytest.mark.parametrize("readers", READERS)
@pytest.mark.parametrize(
    "heading",
    ["WHO grade", "Lesions", "No. of lesions", "nLesions", "tstage", "PI-RADS", "Difficulty"],
)
def test_other_data_is_left_out_and_the_report_says_so(readers, heading):
    data = read(beside(readers, heading, RATINGS["Ann"]))
    assert_read(data, readers)
    assert data.facts.tables[0].columns[1].use == "Not used: other data that fits the scale"


@pytest.mark.parametrize("readers", READERS)
@pytest.mark.parametrize("heading", ["Herde", "Fazekas score", "KL", "Grade", "needs biopsy", "T"])
def test_other_data_under_an_unknown_heading_is_refused_by_name(readers, heading):
    rows = beside(readers, heading)
    with pytest.raises(AnalysisError, match=f'"{heading}"'):
        read(rows)
    assert_read(read(rows, ignore=[heading]), readers)
    assert_read(read(rows, readers=readers), readers)


@pytest.mark.parametrize(
    "readers",
    [
        ["Oliver", "Ann van der Berg", "李明"],
        ["Ann (site A)", "Ben (site B)", "JK"],
        ["Reader 1 (5 years)", "Reader 2", "Senior radiologist"],
        ["First reader", "Second reader", "Third reader"],
        ["seg_score_a", "seg_score_b", "seg_score_c"],
        ["ann score", "ben score", "cy score"],
        ["ann@example.org", "count@example.org", "cy@example.org"],
    ],
)
def test_readers_names_are_not_taken_for_other_data(readers):
    assert_read(read([["case", *readers], *BY_CASE]), readers)


@pytest.mark.parametrize(
    "readers", [["AB", "CD", "NB"], ["Lee", "Roy", "Day"], ["Ann Lee", "Ben Roy", "Cy Stage"]]
)
def test_a_name_that_is_also_a_word_is_never_dropped_unasked(readers):
    with pytest.raises(AnalysisError, match=f'"{readers[2]}" could be a reader or other data'):
        read([["case", *readers], *BY_CASE])


def test_a_reader_who_goes_by_a_role_keeps_their_column():
    readers = ["Expert", "Resident", "Student"]
    rows = [readers, *(grades for _, *grades in BY_CASE)]
    assert_read(read(rows), readers)
    rows[3][0] = 33
    with pytest.raises(AnalysisError, match='row 4: Expert is "33"'):
        read(rows, layout="reader-columns")


def test_a_reader_with_a_column_for_each_structure_is_one_reader():
    header = ["case", *(f"{organ}_r{n}" for organ in ("liver", "spleen") for n in (1, 2, 3))]
    ratings = read([header, *([n, *grades, *grades] for n, *grades in BY_CASE)]).ratings
    assert (ratings["reader"].nunique(), set(ratings["structure"])) == (3, {"liver", "spleen"})


@pytest.mark.parametrize(
    "header",
    [
        ["R1 round 1", "R1 round 2", "R2 round 1"],
        ["Model A", "Model B", "Manual"],
        ["Lesion 1", "Lesion 2", "Lesion 3"],
        ["Ann", "Ben", "ann"],
        ["Ann", "Ben", ""],
    ],
)
def test_columns_that_are_not_one_reader_each_are_refused(header):
    with pytest.raises(AnalysisError):
        read([["case", *header], *BY_CASE])


def test_in_a_long_table_a_tumours_grade_is_not_the_rating():
    rows = [[n, name, OTHER[n - 1], g[n - 1]] for name, g in RATINGS.items() for n in NUMBERS]
    with pytest.raises(AnalysisError, match='"grade" is the same for all readers of a case'):
        read([["case", "reader", "grade", "verdict"], *rows])
    assert_read(read([["case", "reader", "lesions", "verdict"], *rows]))


def test_the_record_of_the_reading_names_nobody():
    rows = [[*row, "x"] for row in beside(["Okafor", "Dr Stage", "Quist"], "WHO grade")]
    rows[0][-1] = "Notes by Quist"
    [record] = read(rows, readers=["Okafor", "Dr Stage", "Quist"]).facts.tables
    assert [(column.place, column.heading) for column in record.columns] == [
        ("A", "case"),
        ("B", "WHO grade"),
        ("C to E", "…"),
        ("F", "Notes by …"),
    ]
    kept = read(rows, readers=["Okafor", "Quist"], keep_names=True).facts.tables
    assert "Okafor" in str(kept)


@pytest.mark.parametrize(
    ("cell", "scale", "grade"),
    [
        ("3 - Edits to <10% of slices", "1-4", "3"),
        ("Accept (4)", "1-4", "4"),
        ("2 - good", "poor,good", "good"),
        ("2 (maybe 3)", "1-4", None),
        ("1 - Accept", SCALE, None),
    ],
)
def test_a_forms_labelled_grade(cell, scale, grade):
    assert Grades(declare_scale(scale)).match(cell) == grade
