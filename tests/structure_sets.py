"""Studies whose screens show structure sets, on small cases with real files."""

import numpy as np

from segmentation.volume import Volume
from studyapp.queries.design.selection import Selection
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import add_case_set
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.studies.studies import create_study
from tests import factories as f

# In the order of a screen's list: colour, window, and the corner of a cube of 4 voxels a side.
ORGANS = {
    "Cord": ("#00ff00", "bone", 1),
    "heart": ("#ff0000", "", 6),
    "Lung": ("#0000ff", "lung", 10),
}
SOURCES = ("clinical", "vendor")


def organ(name, source):
    """The second source draws each organ one voxel further along every axis."""
    start = ORGANS[name][2] + (source != SOURCES[0])
    return f.box(start, start + 4)


def add_case(study, sources=SOURCES, without=()):
    """`without` holds pairs of source and organ."""
    ct = np.random.default_rng(study.cases.count()).integers(-100, 200, f.box().array.shape)
    ct[:2] = -1000
    case = f.make_case(study, image=Volume(ct.astype(np.int16), np.eye(4)), sequence="CT")
    for turn, name in enumerate(reversed(ORGANS)):
        # Each source comes first in turn, as after several imports.
        for source in sources[:: -1 if turn % 2 else 1]:
            if (source, name) not in without:
                f.make_segmentation(case, source, name, organ(name, source))
    for name, (colour, window, _) in ORGANS.items():
        study.structures.filter(name=name).update(colour=colour, window=window)
    return case


def draft_of_sets(cases=2, readers=1, *, kind="rating", without=(), **protocol):
    """One case set of all sources, and further cases for any practice."""
    study = create_study("Organs", by=f.make_user(), preset="", kind=kind, seed=3)
    update_protocol(study, by=None, **{"structure_sets": True, **protocol})
    names = [add_case(study, without=without).name for _ in range(cases)]
    for _ in range(study.protocol.practice_count):
        add_case(study)
    add_case_set(study, Selection(cases=names), by=None)
    for _ in range(readers):
        f.make_reader(study)
    balance_readers(study, by=None)
    return study


def study_of_sets(*args, **options):
    study = draft_of_sets(*args, **options)
    launch_study(study, by=None)
    return study
