"""What the words of a heading say about its column."""

import re
from functools import lru_cache
from itertools import pairwise


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Each role's headings, in order of preference. Each may also end in "id", "name" or "number".
USUAL_NAMES = {
    "reader": "reader rater reviewer annotator observer coder judge expert radiologist assessor "
    "evaluator grader clinician physician",
    "rating": "rating score grade likertscore likert qualityscore quality",
    "patient": "patient subject participant",
    "item": "item segmentation aisegmentation stimulus",
    "case": "case lesion nodule image scan seriesinstanceuid series studyinstanceuid exam unit "
    "sample file id",
    "structure": "structure organ roi",
    "source": "source model method algorithm",
    "case_set": "caseset",
    "specialty": "specialty speciality",
    "kind": "kind",
    "repeat": "repeat round session occasion attempt",
}

READER = _set(USUAL_NAMES["reader"])
PERSON = READER | _set(
    "resident student fellow attending consultant trainee registrar oncologist surgeon physicist "
    "dosimetrist radiographer pathologist neuroradiologist neurologist doctor respondent senior "
    "junior"
)
NAME = _set("name initial surname username email mail nom nombre nome naam namn navn")
CASE = _set(
    "case patient subject lesion nodule image img scan exam study sample item segmentation seg "
    "contour outline mask fall cas caso"
)
QUALITY = _set("quality rating rate acceptability acceptable likert")
RATING = QUALITY | _set("score grade")
SUMMARY = _set(
    "mean average avg median mode min max minimum maximum range sd std stdev variance sum total "
    "consensus majority final diff difference agreement disagreement spread combined adjudicated "
    "rank iqr"
)
# About the reader, the reading or the record. Such a column is never the rating.
ASIDE = SUMMARY | _set(
    "count number num nr nb many amount anzahl n age sex gender visit timepoint time timestamp "
    "date day week month year yr hour minute seconds sec duration site centre center hospital "
    "institution group batch set fold arm cohort split order index row page version confidence "
    "confident certainty sure difficulty difficult experience experienced familiar familiarity "
    "seniority expertise pgy comment note remark feedback complete completed status "
    "consent repeat retest"
)
STRUCTURE = _set(
    "left right liver lung kidney spleen pancreas brain brainstem heart prostate bladder rectum "
    "bowel stomach oesophagus esophagus parotid mandible larynx trachea thyroid chiasm optic nerve "
    "lens eye cochlea spinal cord femur femoral breast aorta bone head neck gtv ctv ptv tumour "
    "tumor core whole enhancing oedema edema necrosis"
)
SOURCE = _set("model manual auto automatic ai vendor algorithm method unet nnunet human reference")
# About the case. Such a column may be what was rated, but it is no person.
FINDING = (
    CASE
    | STRUCTURE
    | SOURCE
    | _set(
        "who ecog asa tnm bmi kps gcs isup rads pirads birads lirads recist nyha gleason stage "
        "class category type subtype level size volume diameter length area weight height dose "
        "fraction slice thickness node metastasis metastases mets foci focus organ structure roi "
        "label lobe side laterality location region zone quadrant histology pathology diagnosis "
        "disease severity risk priority complexity malignancy margin artefact artifact motion "
        "noise contrast modality sequence phase scanner protocol field tesla treatment surgery "
        "response outcome performance error edit correction missed finding truth gt gold standard "
        "dice dsc hd iou boundary accuracy completeness smoothness coverage overall q question"
    )
)
# Also people's names or initials.
AMBIGUOUS = _set("min max sd who asa gt ai page day week field gold lung bone head t n m")
_LINKS = _set(
    "of the a an in for per and or to no id this each how your you any about what which is are was "
    "were did have would please by on with other text start end last first second modified"
)
_TITLES = _set("dr dra prof mr mrs ms")
_SHORT_READER = _set("r rad res rdr obs rev reading")
_KNOWN = PERSON | NAME | RATING | ASIDE | FINDING | _LINKS | _SHORT_READER
_PREFIXES = {word for word in _KNOWN if len(word) > 2} | {"n", "t"}

_CASE_NUMBER = rf"(?:{'|'.join(sorted(CASE))})[\W_]*(?:no|number|id)?[\W_]*\d+[a-z]?(?![a-z])"
_CASE_MARK = re.compile(rf"(?i)(?<![a-z]){_CASE_NUMBER}(?:[\W_]*{_CASE_NUMBER})*")


@lru_cache(2**14)
def words(heading: str) -> tuple[str, ...]:
    """In lower case and the singular: "nLesions_R1" is n, lesion, r and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", heading)
    return tuple(
        w for word in re.findall(r"[^\W\d_]+|\d+", spaced.casefold()) for w in _parts(word)
    )


def _parts(word: str) -> list[str]:
    """Variable names run words together, as "lesioncount" and "tstage" do."""
    for form in (word, word.removesuffix("s")):
        if form == word in _KNOWN or (len(form) > 2 and form in _KNOWN):
            return [form]
        for cut in range(1, min(len(form) - 3, 20)):
            if form[:cut] in _PREFIXES and form[cut:] in _KNOWN:
                return [form[:cut], form[cut:]]
    return [word]


def has(heading: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(heading))


def unknown_words(heading: str) -> list[str]:
    """Those that could be somebody's name."""
    return [word for word in words(heading) if word not in _KNOWN and not word.isdigit()]


@lru_cache(2**14)
def stem(heading: str) -> str:
    """What a series of headings has in common: "Reader 1" and "Reader 2", or a form's grid."""
    question = re.sub(r"(?<=\S) \[.*\]$", "", heading)
    return " ".join(word for word in words(question) if not word.isdigit())


def reader_mark(heading: str) -> str:
    """The part that names one reader, as "r 1" in "quality_r1" or "dr lee" in "Dr Lee, score"."""
    if address := re.search(r"[\w.+-]+@[\w-]+\.[\w.]+", heading):
        return address[0]
    found = words(heading)
    for place, (word, after) in enumerate(pairwise(found)):
        if word in PERSON | _SHORT_READER and after.isdigit():
            return f"{word} {int(after[:9])}"
        if word in PERSON and len(after) == 1:
            return f"{word} {after}"
        if word in _TITLES and (word in ("dr", "prof") or unknown_words(after)):
            rest = [w for w in found[place + 2 :] if unknown_words(w)]
            return " ".join([word, after, *rest])
    return ""


def case_mark(heading: str) -> str:
    """The part that names one case, as "Case 3" in "Rate each outline [Case 3]"."""
    marks: list[str] = _CASE_MARK.findall(heading)
    return marks[-1] if marks else ""


def names_a_person(heading: str) -> bool:
    """Beyond doubt, as "Reader 1", "Dr Lee" and "Senior radiologist" do."""
    bare = [word for word in words(without_brackets(heading)) if word not in RATING]
    return bool(reader_mark(heading) or (bare and PERSON.issuperset(bare)))


def names_other_data(heading: str) -> bool:
    """As "WHO grade" does. "Wei Lung" and "Dr Stage" are people."""
    return has(heading, (ASIDE | FINDING | RATING) - AMBIGUOUS) and not reader_mark(heading)


def asks_for_a_name(heading: str) -> bool:
    """As "Name", "Your initials" and "rater_id" do, and "File name" and "Reader 1" do not."""
    other = (ASIDE | FINDING | RATING | {"department", "unit"}) - {"number", "nr", "who"}
    found = set(words(heading))
    # "Are you a radiologist?" asks for none.
    asks = found & NAME or found >= {"who", "you"} or (found & READER and "a" not in found)
    return bool(asks) and not found & other and not reader_mark(heading)


def without_names(heading: str, digits: int = 2) -> str:
    """With "…" for each word that could be a name, and each number of over so many digits."""

    def masked(word: re.Match[str]) -> str:
        long_number = word[0].isdigit() and len(word[0]) > digits
        return "…" if long_number or unknown_words(word[0]) else word[0]

    if re.search(r"(?i)\b(dr|prof)\b|@", heading) or AMBIGUOUS.issuperset(words(heading)):
        return "…"
    return re.sub(r"…(\W*…)+", "…", re.sub(r"[^\W\d_]+|\d+", masked, heading))


def without_brackets(heading: str) -> str:
    return re.sub(r"\s*\([^()]*\)", "", heading) or heading
