"""What a full-size CT with 40 structures costs: requests, server CPU, and 30 readers at once.

python -m benchmarks.structure_sets [--folder DICOM_EXPORT] [--readers 30] [--database postgresql]

Without a folder it generates a 512 x 512 x 250 CT. Server CPU is read from /proc, on Linux.
"""

import argparse
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

from segmentation.box_mask import BoxMask
from segmentation.volume import Volume
from tests.faults.reader import Reader
from tests.faults.servers import SEGPANEL, Site
from tests.faults.stage import conclude, scratch_site

MOST_REQUESTS, MOST_CPU_SECONDS, MOST_SECONDS_FOR_ALL = 25, 0.3, 15
NAME = "Full size"


def ellipsoid(radii):
    axes = np.ix_(*(np.linspace(-1, 1, 2 * radius, dtype=np.float32) ** 2 for radius in radii))
    return sum(axes) < 1


def generate(study):
    """A noisy body, whose own outline is the first of the structures."""
    from studyapp.services.importing.cases import add_staged
    from studyapp.services.importing.staging import NewSegmentation, stage_case

    rng = np.random.default_rng(0)
    image = Volume(rng.integers(-1020, -985, (250, 512, 512), np.int16).T, np.diag([1, 1, 2.0, 1]))
    masks = [BoxMask.of(ellipsoid((190, 130, 125)), image.grid, (66, 126, 0))]
    image.array[masks[0].box][masks[0].inside] += 1030
    for _ in range(39):
        start = rng.integers((130, 170, 20), (300, 260, 150))
        masks.append(BoxMask.of(ellipsoid(rng.integers(5, 45, 3)), image.grid, start))
    drawn = [NewSegmentation("model", f"organ {n:02}", mask) for n, mask in enumerate(masks)]
    add_staged(study, [stage_case(study, "case", {"CT": image}, drawn)], by=None)


def launched(folder, readers):
    from studyapp.queries.design.selection import Selection
    from studyapp.services.design.protocols import update_protocol
    from studyapp.services.studies.studies import create_study
    from tests.faults.studies import launch_for

    study = create_study(NAME, by=None, preset="")
    update_protocol(study, structure_sets=True, by=None)
    if folder:
        subprocess.run([*SEGPANEL, "import", NAME, folder], check=True, capture_output=True)
    else:
        generate(study)
    return study, launch_for(study, readers, Selection())


def cpu_seconds(site):
    fields = Path(f"/proc/{site.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--readers", type=int, default=30)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    given = parser.parse_args()
    with scratch_site(given.database):
        study, cookies = launched(given.folder, given.readers)
        with Site("--workers", 0) as site, ThreadPoolExecutor(given.readers) as pool:
            readers = [Reader(site.port, study.pk, cookie) for cookie in cookies]
            screens = [reader.open_readings()[0]["screen"] for reader in readers]
            costs = []
            for reader, screen in list(zip(readers, screens, strict=True))[:5]:
                before = cpu_seconds(site)
                sizes = reader.load_images(screen)
                costs.append(cpu_seconds(site) - before)
            before, start = cpu_seconds(site), time.perf_counter()
            list(pool.map(Reader.load_images, readers, screens))
            seconds, cpu = time.perf_counter() - start, cpu_seconds(site) - before
    print(f"one CT: {sum(sizes) / 1e6:.0f} MB in {len(sizes)} requests, ", end="")
    print(f"{median(costs):.2f} s of server CPU; its first image is {sizes[0] / 1e3:.0f} kB")
    print(f"{given.readers} readers at once: {seconds:.1f} s, and {cpu:.1f} s of server CPU")
    missed = {
        f"More than {MOST_REQUESTS} requests.": len(sizes) > MOST_REQUESTS,
        f"More than {MOST_CPU_SECONDS} s of server CPU.": median(costs) > MOST_CPU_SECONDS,
        f"More than {MOST_SECONDS_FOR_ALL} s for all.": seconds > MOST_SECONDS_FOR_ALL,
    }
    conclude([text for text, over in missed.items() if over])


if __name__ == "__main__":
    main()
