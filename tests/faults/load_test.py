"""Many readers load images and rate while imports and reports run. Saves must stay quick."""

import random
import secrets
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.faults.reader import Reader
from tests.faults.servers import Site
from tests.faults.stage import arguments, conclude, scratch_site

CASES = 40
IMPORTED_CASES = 100
LONE_PAUSE_SECONDS = 0.15


def read(reader, pauses, deadline=float("inf")):
    """Load a case, look at it for the next pause, and rate it. Returns each save's seconds."""
    saves = []
    for token, pause in zip(reader.open_tokens(), pauses, strict=False):
        reader.load_images(token)
        if time.monotonic() + pause > deadline:
            break
        time.sleep(pause)
        start = time.perf_counter()
        reader.save(token, secrets.token_hex(16), random.randint(1, 4))
        saves.append(time.perf_counter() - start)
    return saves


def join_in(reader, pace, deadline):
    time.sleep(random.uniform(0, pace))
    # The first pause is cut short, so that saves come at their steady rate from early on.
    pauses = [random.uniform(0, pace), *(pace * random.uniform(0.5, 1.5) for _ in range(CASES))]
    return read(reader, pauses, deadline)


def keep_running(start_job, deadline):
    from django.db import connection

    from tests.faults.studies import ended

    jobs = []
    while time.monotonic() < deadline:
        jobs.append(ended(start_job()))
    connection.close()
    return jobs


def summary(name, saves):
    median, p95 = statistics.median(saves), statistics.quantiles(saves, n=20)[-1]
    times = f"median {median * 1e3:.1f} ms, p95 {p95 * 1e3:.1f} ms, most {max(saves) * 1e3:.0f} ms"
    print(f"{name}: {len(saves)} saves, {times}")
    return p95


def main():
    size = arguments(__doc__, readers=200, seconds=120, pace=20, limit=5)
    with scratch_site(size.database) as (incoming, _):
        from studyapp.services.reports.reports import request_report
        from tests.faults.studies import ended, running_study, start_import, write_dataset

        study, cookies = running_study(size.readers, CASES)
        write_dataset(incoming, IMPORTED_CASES)
        with Site() as site, ThreadPoolExecutor(size.readers + 2) as pool:
            # Also lets the workers finish loading, so that the lone reader has an idle machine.
            ended(request_report(study, by=None))
            time.sleep(3)
            readers = [Reader(site.port, study.pk, cookie) for cookie in cookies]
            pauses = [LONE_PAUSE_SECONDS] * (CASES // 2)
            alone = [save for reader in readers[:4] for save in read(reader, pauses)][10:]

            deadline = time.monotonic() + size.seconds
            crowd = [pool.submit(join_in, reader, size.pace, deadline) for reader in readers]
            starts = [lambda: start_import(incoming), lambda: request_report(study, by=None)]
            background = [pool.submit(keep_running, start, deadline) for start in starts]
            faults = [repr(each.exception()) for each in crowd if each.exception()]
            imports, reports = (each.result() for each in background)
            faults += [line for line in site.log.splitlines() if " ERROR " in line]
        faults += [f"{job}: {job.error}" for job in imports + reports if job.state != "done"]
        print(f"{size.database}: {len(imports)} imports and {len(reports)} reports ran meanwhile")
        saves = [save for each in crowd if not each.exception() for save in each.result()]
        lone_p95 = summary("a lone reader", alone)
        ratio = summary(f"{size.readers} readers", saves) / lone_p95
        print(f"errors: {len(faults)}, p95 ratio: {ratio:.1f}")
        conclude(faults + [f"The ratio is above {size.limit}."] * (ratio > size.limit))


if __name__ == "__main__":
    main()
