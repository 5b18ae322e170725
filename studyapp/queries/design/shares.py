"""Which of a case set's screens each of its readers gets: all, or a share in a lighter design."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import ceil

import numpy as np

from analysis.design.allocation import allocate
from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.models import CaseSet, Reader, Reading, Study
from studyapp.queries.design.case_sets import assigned_items
from studyapp.queries.design.items import narrowed

Shares = dict[Reader, list[Item]]


def shared_out(offered: Shares, readers_per_screen: int, rng: np.random.Generator) -> Shares:
    """Each screen for that many of the readers to whom it is offered; for all of them if 0."""
    if not readers_per_screen:
        return offered
    readers = list(offered)
    screens = readers_of(offered)
    # Numbered afresh, since screens with other structures on them may begin with the same one.
    items = [item._replace(id=n, structures=item.rated) for n, item in enumerate(screens)]
    eligible = dict(enumerate(screens.values()))
    panels = allocate(items, eligible, dict.fromkeys(eligible, readers_per_screen), rng)
    shares: Shares = {reader: [] for reader in readers}
    for number, item in enumerate(screens):
        for place in panels[number]:
            shares[readers[place]].append(item)
    return shares


def readers_of(shares: Shares) -> dict[Item, list[int]]:
    """For each screen, the places of its readers in `shares`."""
    places = defaultdict(list)
    for place, items in enumerate(shares.values()):
        for item in items:
            places[item].append(place)
    return places


def further_items(
    study: Study, readers: Sequence[Reader], joined: Mapping[Reader, Collection[CaseSet]]
) -> Shares:
    """What these readers get after launch. `joined` gives the sets that are new to a reader."""
    assigned, lacking = assigned_items(study), {}
    for reader in readers:
        have = set(reader.readings.values_list("stimulus", flat=True))
        wanted = {stimulus for item in assigned[reader.pk] for stimulus in item.rated} - have
        lacking[reader] = narrowed(assigned[reader.pk], wanted.__contains__)
    return _further_shares(study, lacking, joined) if study.protocol.readers_per_screen else lacking


def _further_shares(
    study: Study, lacking: Shares, joined: Mapping[Reader, Collection[CaseSet]]
) -> Shares:
    """New screens are shared out as at launch. Of the others, a replacement gets the dropout's,
    and whoever joins a set gets as many as its other readers have, the least read first.
    """
    wanted = study.protocol.readers_per_screen
    given = Reading.objects.filter(reader__study=study, phase=Reading.Phase.MAIN, repeat=False)
    theirs = CaseSet.objects.filter(readers__in=lacking)
    fellows = study.readers.filter(case_sets__in=theirs)
    known = set(given.filter(reader__in=fellows).values_list("stimulus", flat=True))
    reads = Counter(given.filter(cancelled=False).values_list("stimulus", flat=True))
    rng = stream(study.seed, "shares", reads.total())
    new = {reader: narrowed(own, lambda pk: pk not in known) for reader, own in lacking.items()}
    shares = shared_out(new, wanted, rng)
    for reader, own in lacking.items():
        inherited = given.filter(reader__replaced_by=reader).values_list("stimulus", flat=True)
        older = set(inherited)
        for case_set in sorted(joined.get(reader, ()), key=lambda each: each.name):
            held = known.intersection(case_set.stimuli.values_list("pk", flat=True))
            pool = narrowed(own, held.__contains__)
            others = case_set.readers.filter(withdrawn_at=None).exclude(pk=reader.pk).count()
            turn = rng.permutation(1 + max((item.case for item in pool), default=0))
            pool.sort(key=lambda item: (reads[item.id], turn[item.case]))
            share = pool[: ceil(len(pool) * wanted / max(others, wanted))]
            older.update(stimulus for item in share for stimulus in item.rated)
        reads.update(older)
        older.update(stimulus for item in shares[reader] for stimulus in item.rated)
        shares[reader] = narrowed(own, older.__contains__)
    return shares
