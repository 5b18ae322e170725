"""Kill -9 the server again and again while readers submit and retry. No rating may be lost."""

import random
import secrets
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPException

from tests.faults.reader import Reader
from tests.faults.servers import Site
from tests.faults.stage import arguments, conclude, scratch_site
from tests.faults.waiting import until

AT_ONCE = 12
GIVE_UP_SECONDS = 120


class Panel:
    def __init__(self, structures):
        self.structures = structures
        self.acknowledged = []
        self.said_of_screens = []
        self.stored_before_the_reply_was_lost = []

    def rate_all(self, reader):
        while readings := retried(reader.open_readings)[0]:
            for reading in readings:
                token, key, rating = reading["token"], secrets.token_hex(16), random.randint(1, 4)
                further = self.about_the_screen(reading["structure"], key)
                receipt, sent_at = retried(partial(reader.save, **further), token, key, rating)
                self.acknowledged.append((token, key, rating))
                if datetime.fromisoformat(receipt["created_at"]) < sent_at:
                    self.stored_before_the_reply_was_lost.append(key)
        reader.connection.close()

    def about_the_screen(self, structure, key):
        """A set's last structure is rated as the rest, and brings a number and a missing one."""
        if not structure or structure < self.structures - 1:
            return {}
        number, missing = random.randint(0, 99), [f"organ {random.randint(0, 99)}"]
        self.said_of_screens.append((key, number, missing))
        answers = [{"question": 1, "number": number}]
        return {"rest": True, "screen": {"answers": answers, "missing": missing}}


def retried(request, *given):
    """As the browser does: the same request until it is answered. An error page is a fault."""
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while True:
        sent_at = datetime.now(UTC)
        try:
            return request(*given), sent_at
        except (OSError, HTTPException):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def kill_throughout(site, panel, work, *, kills, total):
    for kill in range(1, kills + 1):
        due = total * kill // (kills + 1)
        until(
            lambda due=due: len(panel.acknowledged) >= due or all(each.done() for each in work),
            "ratings",
            seconds=600,
            every=0.005,
        )
        time.sleep(random.uniform(0, 0.02))
        site.stop(signal.SIGKILL)
        site.start()


def compare_with_database(study, panel, total):
    from studyapp.models import Answer, Reading, Submission

    acknowledged = panel.acknowledged
    answers = Answer.objects.filter(question__position=0).values_list(
        "submission__reading__token", "submission__key", "option__value"
    )
    stored, expected = Counter(answers), Counter(acknowledged)
    print(f"lost: {(expected - stored).total()}, doubled or unasked: {(stored - expected).total()}")
    counts = {
        "acknowledgements": len(acknowledged),
        "submissions": Submission.objects.count(),
        "answered readings": Reading.objects.filter(revision=1).count(),
        "audit events": study.events.filter(action__startswith="rating.").count(),
    }
    faults = [f"{count} {name}, not {total}" for name, count in counts.items() if count != total]
    said = Answer.objects.filter(question__position=1, submission__rest=True)
    said = said.values_list("submission__key", "number", "submission__missing")
    if sorted(said) != sorted(panel.said_of_screens):
        faults.append("What is stored of the screens differs from what was acknowledged.")
    return faults + ["The stored ratings differ from the acknowledged ones."] * (stored != expected)


def main():
    size = arguments(__doc__, kills=50, readers=100, cases=100, structures=1)
    total, panel = size.readers * size.cases * size.structures, Panel(size.structures)
    with scratch_site(size.database):
        from tests.faults.studies import running_study

        study, cookies = running_study(size.readers, size.cases, size.structures)
        with ThreadPoolExecutor(AT_ONCE) as pool, Site("--workers", 0) as site:
            work = [pool.submit(panel.rate_all, Reader(site.port, study.pk, c)) for c in cookies]
            try:
                kill_throughout(site, panel, work, kills=size.kills, total=total)
                faults = [repr(each.exception()) for each in work if each.exception()]
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        print(f"{size.database}: {size.kills} kills, {len(panel.acknowledged):,} acknowledged")
        print(f"stored, and the reply lost: {len(panel.stored_before_the_reply_was_lost)}")
        conclude(faults + compare_with_database(study, panel, total))


if __name__ == "__main__":
    main()
