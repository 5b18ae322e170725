"""Small studies written straight into the database, for tests of one part."""

from itertools import count

import numpy as np
from django.utils import timezone

from segmentation.box_mask import boxed
from segmentation.volume import Volume
from studyapp import models as m
from studyapp import storage
from tests.samples import box

PASSWORD = "a long test password"
GRADES = ["Not acceptable", "Moderate changes", "Minor changes", "No changes"]
_numbers = count(1)


def make_user(**fields):
    fields.setdefault("username", f"user{next(_numbers)}")
    return m.User.objects.create_user(password=PASSWORD, **{"can_create_studies": True, **fields})


def make_member(study, role, user=None):
    user = user or make_user()
    m.Membership.objects.get_or_create(study=study, user=user, role=role)
    return user


def make_study(name="Study", kind="rating", **protocol):
    study = m.Study.objects.create(name=name, kind=kind)
    m.Protocol.objects.create(study=study, **protocol)
    if kind == "rating":
        main, options = {"kind": "scale", "acceptable_from": 2}, enumerate(GRADES, 1)
    else:
        main, options = {"kind": "preference"}, enumerate(["Left", "Tie", "Right"], -1)
    question = study.questions.create(position=0, prompt="How good is the outline?", **main)
    for value, label in options:
        question.options.create(value=value, label=label)
    return study


def make_case(study, name=None, patient=None, image=None, sequence="FLAIR", split=""):
    name = name or f"case{next(_numbers)}"
    if image is None:
        noise = np.random.default_rng(next(_numbers)).integers(0, 200, box().array.shape)
        image = Volume((noise + 500 * box().array).astype(np.int16), np.eye(4))
    case = study.cases.create(
        name=name,
        patient=study.patients.get_or_create(name=patient or name, defaults={"split": split})[0],
        shape=list(image.array.shape),
        affine=image.affine.tolist(),
    )
    key = storage.put_image(study.pk, image, image.grid)
    case.images.create(sequence=sequence, key=key, digest=storage.digest_of(image))
    return case


def make_segmentation(case, source="model", structure="tumour", mask=None):
    mask = mask or box()
    return case.segmentations.create(
        source=case.study.sources.get_or_create(name=source)[0],
        structure=case.study.structures.get_or_create(name=structure)[0],
        key=storage.put_mask(case.study_id, mask),
        digest=storage.mask_digest(boxed(mask)),
    )


def stored_voxels(segmentation):
    return storage.get_mask(segmentation.key, segmentation.case.grid).array


def make_stimulus(segmentation, other=None):
    return segmentation.case.study.stimuli.get_or_create(segmentation=segmentation, other=other)[0]


def make_reader(study, user=None, **fields):
    number = study.readers.count() + 1
    user = make_member(study, "reader", user or make_user(can_create_studies=False))
    fields = {"name": f"Reader {number}", "pseudonym": f"R{number}", **fields}
    return study.readers.create(user=user, **fields)


def make_reading(reader, stimulus, **fields):
    """The next reading in the reader's order. The study becomes a running one."""
    study = reader.study
    study.state, study.launched_at = "running", timezone.now()
    study.save()
    fields = {"phase": "main", "sitting": 1, "position": reader.readings.count() + 1, **fields}
    return reader.readings.create(stimulus=stimulus, **fields)


def make_rating(reading, value, at=None, **fields):
    """A further revision of the reading; None for "cannot assess"."""
    at = at or timezone.now()
    reading.revision += 1
    reading.answered_at = reading.answered_at or at
    reading.save()
    submission = reading.submissions.create(
        revision=reading.revision,
        key=f"key{next(_numbers)}",
        cannot_assess=value is None,
        created_at=at,
        **fields,
    )
    if value is not None:
        question = reading.reader.study.questions.get(position=0)
        submission.answers.create(question=question, option=question.options.get(value=value))
    return submission
