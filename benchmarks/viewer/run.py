"""The reading screen beside NiiVue and Cornerstone3D, in one Chromium without a GPU.

npm install --prefix benchmarks/viewer
python -m benchmarks.viewer.run DATA brain
"""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import monotonic
from typing import TYPE_CHECKING, Any

import click
import django
import numpy as np
from django.conf import settings
from django.test import Client
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from benchmarks.viewer import volumes
from benchmarks.viewer.servers import PEERS, peer_site, segpanel_site
from segmentation.volume import Volume

if TYPE_CHECKING:
    from studyapp.models import Reader

NETWORK = {"offline": False, "latency": 30, "downloadThroughput": 2.5e6, "uploadThroughput": 2.5e6}
NO_GPU = ["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-background-networking"]
PLANES = {"axial": ["axial"], "three planes": ["axial", "coronal", "sagittal"]}
FULL_HD = {"width": 1920, "height": 1080}
CASES = 102
PATIENCE_SECONDS = 60
SCROLL = (["ArrowUp"] * 40 + ["ArrowDown"] * 40) * 2
READY = "#answers[data-ready=true]"


@dataclass
class Bench:
    browser: Browser
    site: str
    # By layout, the reading page's address and its reader's cookie.
    readers: dict[str, tuple[str, dict[str, str]]]

    @contextmanager
    def tab(self, slow: bool = True, **screen: Any) -> Iterator[Page]:
        """With an empty cache."""
        screen = {"viewport": {"width": 1366, "height": 768}, **screen}
        with self.browser.new_context(**screen) as context:
            context.add_init_script(path=Path(__file__).with_name("probes.js"))
            context.set_default_timeout(PATIENCE_SECONDS * 1000)
            page = context.new_page()
            if slow:
                devtools = context.new_cdp_session(page)
                devtools.send("Network.enable")
                devtools.send("Network.emulateNetworkConditions", NETWORK)
            yield page

    @contextmanager
    def reading(self, layout: str = "axial", **options: Any) -> Iterator[Page]:
        path, cookie = self.readers[layout]
        for _ in range(3):
            with self.tab(**options) as page:
                page.context.add_cookies([{**cookie, "url": self.site}])
                try:
                    page.goto(self.site + path, wait_until="domcontentloaded", timeout=15_000)
                except PlaywrightTimeout:
                    # On a busy host, a throttled Chromium can stop reading the server's replies.
                    print("The page's scripts did not load. Trying again.")
                    continue
                wait_until_shown(page, 1)
                yield page
                return
        raise click.ClickException(f"{self.site + path} does not load.")


def wait_until_shown(page: Page, count: int) -> None:
    deadline = monotonic() + PATIENCE_SECONDS
    while page.evaluate("window.shownAt?.length ?? 0") < count:
        if page.page_errors() or monotonic() > deadline:
            raise click.ClickException(f"{page.url} shows no image: {page.page_errors()}")
        page.wait_for_timeout(100)


def make_readers(image: Volume, mask: Volume) -> dict[str, tuple[str, dict[str, str]]]:
    """For each layout a reader who has begun, with CASES cases that share one stored volume."""
    from studyapp.maintenance.schema import migrate
    from tests import factories as f

    migrate()
    readers = {}
    for layout, planes in PLANES.items():
        study = f.make_study(planes=planes)
        reader = f.make_reader(study)
        segmentation = f.make_segmentation(f.make_case(study, image=image), mask=mask)
        for number in range(CASES + 30):
            segmentation.pk, segmentation.source = None, study.sources.create(name=str(number))
            segmentation.save()
            f.make_reading(reader, f.make_stimulus(segmentation))
        f.make_rating(reader.readings.get(position=1), 3)
        readers[layout] = signed_in(reader)
    return readers


def signed_in(reader: "Reader") -> tuple[str, dict[str, str]]:
    client, name = Client(), settings.SESSION_COOKIE_NAME
    client.force_login(reader.user)
    return f"/studies/{reader.study_id}/read/", {"name": name, "value": client.cookies[name].value}


@contextmanager
def temporary_site() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SEGPANEL_DATA_DIR"] = f"{folder}/site"
        os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.config.settings"
        django.setup()
        yield Path(folder)


@contextmanager
def reading_bench(readers: dict[str, tuple[str, dict[str, str]]]) -> Iterator[Bench]:
    with segpanel_site() as site, sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("SEGPANEL_CHROMIUM", "chromium"))
        yield Bench(
            playwright.chromium.launch(executable_path=chromium, args=NO_GPU), site, readers
        )


def own_first_image(bench: Bench, layout: str = "axial") -> float:
    def once() -> float:
        with bench.reading(layout) as page:
            require_image(page)
            return float(page.evaluate("shownAt[0]"))

    once()  # the server's first request loads its templates
    return median(once() for _ in range(5))


def first_image(bench: Bench, peers: str, runs: int) -> None:
    """The peers draw no outline, and their clock stops before WebGL has carried out their calls."""

    def theirs(name: str) -> float:
        with bench.tab() as page:
            with page.expect_console_message(lambda line: line.text.startswith("shown")) as said:
                page.goto(f"{peers}/{name}.html", wait_until="commit")
            require_image(page)
            return float(said.value.text.split()[1])

    time = own_first_image(bench)
    print(f"first image, SegPanel: {time:.0f} ms")
    for peer, name in PEERS.items():
        try:
            other = median(theirs(name) for _ in range(runs))
            print(f"first image, {peer}: {other:.0f} ms ({other / time:.1f} times as long)")
        except PlaywrightTimeout:
            print(f"first image, {peer}: none within {PATIENCE_SECONDS} s")


def require_image(page: Page) -> None:
    middle = page.screenshot(clip={"x": 350, "y": 250, "width": 350, "height": 300})
    if np.asarray(Image.open(io.BytesIO(middle)).convert("L")).std() < 10:
        raise click.ClickException(f"{page.url} shows no image.")


def next_case(bench: Bench) -> None:
    """A second for each case, so a CT is still downloading when its rating is given."""
    times = []
    with bench.reading() as page:
        for count in range(2, 12):
            page.wait_for_timeout(1000)
            page.keyboard.press("3")
            page.wait_for_timeout(200)
            wait_until_shown(page, count)
            times.append(page.evaluate("shownAt.at(-1) - pressedAt"))
        receipts = page.evaluate("receipts")
    print(f"rating to next case: median {median(times):.0f} ms, longest {max(times):.0f} ms")
    print(f"rating to receipt: median {median(receipts):.0f} ms")


def measure_frames(page: Page, name: str, keys: list[str]) -> None:
    cpu_ms = cpu_clock(page)
    timed = page.evaluate("timeFrames", keys)
    slow, cpu = np.percentile(timed["times"], 95), cpu_ms() / len(keys)
    print(f"{name}: 95th percentile {slow:.1f} ms, {timed['rate']:.0f} frames/s, CPU {cpu:.1f} ms")


def cpu_clock(page: Page) -> Callable[[], float]:
    """The main thread's CPU milliseconds from now on, to which a busy host adds little."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def now() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    start = now()
    return lambda: now() - start


def frames(bench: Bench) -> None:
    window = list("wwwwwsssss") * 16
    for layout in PLANES:
        with bench.reading(layout, viewport=FULL_HD) as page:
            measure_frames(page, f"window change, {layout}, while loading", window)
        with bench.reading(layout, viewport=FULL_HD, slow=False) as page:
            wait_until_loaded(page)
            measure_frames(page, f"slice change, {layout}", SCROLL)
            measure_frames(page, f"window change, {layout}", window)


def memory(bench: Bench) -> None:
    """Each case is loaded whole, and the next one too, before it is rated."""
    with bench.reading(slow=False) as page:
        for count in range(1, CASES):
            wait_until_shown(page, count)
            page.wait_for_selector(READY)
            wait_until_loaded(page, quiet_ms=2000 if count % 25 == 1 else 200)
            if count % 25 == 1:
                pixels, objects = (each / 1e6 for each in held_bytes(page))
                print(f"memory at case {count}: buffers {pixels:.1f} MB, objects {objects:.1f} MB")
            page.keyboard.press("3")


def held_bytes(page: Page) -> tuple[int, int]:
    """In buffers and in objects, after garbage collection."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("HeapProfiler.collectGarbage")
    heap = devtools.send("Runtime.getHeapUsage")
    return heap["backingStorageSize"], heap["usedSize"] + heap["embedderHeapUsedSize"]


def wait_until_loaded(page: Page, quiet_ms: int = 2000) -> None:
    page.wait_for_timeout(quiet_ms)
    while page.evaluate("performance.now() - fetchedAt") < quiet_ms:
        page.wait_for_timeout(50)


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("volume", type=click.Choice(["brain", "ct"]))
@click.option("--only", type=click.Choice(["first", "next", "frames", "memory"]), multiple=True)
def main(data: Path, volume: str, only: tuple[str, ...]) -> None:
    only = only or ("first", "next", "frames")
    image, mask = getattr(volumes, volume)(data)
    with temporary_site() as folder, reading_bench(make_readers(image, mask)) as bench:
        for name, measure in [("next", next_case), ("frames", frames), ("memory", memory)]:
            if name in only:
                measure(bench)
        # Last, since a peer that times out leaves software WebGL busy.
        if "first" in only:
            (files := folder / "peers").mkdir()
            with peer_site(files, image) as peers:
                first_image(bench, peers, runs=3 if volume == "brain" else 1)


if __name__ == "__main__":
    main()
