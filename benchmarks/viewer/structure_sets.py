"""The reading screen on a planning CT with its structure sets, in Chromium without a GPU.

python -m benchmarks.viewer.structure_sets PATIENT_FOLDER
"""

import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path
from statistics import median

import click
from django.apps import apps
from playwright.sync_api import Page

from benchmarks.viewer.run import (
    FULL_HD,
    PLANES,
    READY,
    SCROLL,
    Bench,
    cpu_clock,
    held_bytes,
    measure_frames,
    own_first_image,
    reading_bench,
    signed_in,
    temporary_site,
    wait_until_loaded,
    wait_until_shown,
)


def make_readers() -> dict[str, tuple[str, dict[str, str]]]:
    """A reader of the imported study's sets, and one who gets its outlines one at a time."""
    from studyapp.models import Study
    from studyapp.queries.design.selection import Selection
    from studyapp.services.design.assignments import balance_readers
    from studyapp.services.design.case_sets import add_case_set
    from studyapp.services.design.launch import launch_study
    from tests import factories as f

    set_protocol(structure_sets=True, practice_count=0, repeat_count=0, require_all_slices=False)
    study = Study.objects.get()
    study.questions.filter(position__gt=0).delete()
    add_case_set(study, Selection(), by=None)
    readers = {"sets": f.make_reader(study)}
    balance_readers(study, by=None)
    launch_study(study, by=None)
    readers["one outline"] = f.make_reader(study)
    for reading in readers["sets"].readings.order_by("position")[:20]:
        f.make_reading(readers["one outline"], reading.stimulus)
    for reader in readers.values():
        f.make_rating(reader.readings.earliest("position"), 3)
    return {name: signed_in(reader) for name, reader in readers.items()}


def set_protocol(**fields: object) -> None:
    apps.get_model("studyapp", "Protocol").objects.update(**fields)


def next_structure(bench: Bench) -> None:
    with bench.reading("sets", viewport=FULL_HD, slow=False) as page:
        wait_until_loaded(page)
        before, times = pixel_requests(page), []
        print(f"whole screen: {before} requests; the tab holds {held_bytes(page)[0] / 1e6:.0f} MB")
        cpu_ms = cpu_clock(page)
        for shown in range(2, page.locator("#structures li").count()):
            page.wait_for_selector(READY)
            page.keyboard.press("3")
            wait_until_shown(page, shown)
            times.append(page.evaluate("shownAt.at(-1) - pressedAt"))
        print(
            f"next structure: median {median(times):.0f} ms, longest {max(times):.0f} ms"
            f" of {len(times)}, CPU {cpu_ms() / len(times):.0f} ms;"
            f" {pixel_requests(page) - before} requests for pixels"
        )


def pixel_requests(page: Page) -> int:
    """For the first screen, so far."""
    urls = [
        url for url in page.evaluate("fetched") if re.search("/(opening|outlines|slices)/", url)
    ]
    return sum(url.startswith(urls[0].removesuffix("opening/")) for url in urls)


@click.command()
@click.argument("patient", type=click.Path(exists=True, path_type=Path))
def main(patient: Path) -> None:
    # Playwright runs an event loop in this thread, which Django takes for asynchronous code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with temporary_site():
        command = [sys.executable, "-m", "studyapp", "import", "Sets", str(patient)]
        subprocess.run(command, check=True, capture_output=True)
        with reading_bench(make_readers()) as bench:
            for reader in ("one outline", "sets"):
                set_protocol(structure_sets=reader == "sets", planes=["axial"])
                print(f"first image, {reader}: {own_first_image(bench, reader):.0f} ms")
            for layout, style in product(PLANES, ["exact", "smooth"]):
                set_protocol(planes=PLANES[layout], smooth_outlines=style == "smooth")
                with bench.reading("sets", viewport=FULL_HD, slow=False) as page:
                    wait_until_loaded(page)
                    # The whole image, so that every outline on the slice is drawn.
                    page.keyboard.press("Home")
                    measure_frames(page, f"slice change, {layout}, {style} outlines", SCROLL)
            next_structure(bench)


if __name__ == "__main__":
    main()
