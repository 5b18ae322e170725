"""How soon an edit shows, on a 512x512x300 CT with a mask as large as a liver, without a GPU.

python -m benchmarks.viewer.editor DATA
"""

from pathlib import Path

import click
import numpy as np
from django.apps import apps
from playwright.sync_api import CDPSession, Page

from benchmarks.viewer import volumes
from benchmarks.viewer.run import (
    FULL_HD,
    PLANES,
    READY,
    make_readers,
    reading_bench,
    temporary_site,
    wait_until_loaded,
)

TOOLS = {"push brush": "1", "eraser": "3", "redraw": "4", "range brush": "5"}
# A pointer event before each frame, timed until that frame has been painted. The last one lifts
# the pointer, which stores the draft.
TIME_STROKE = """async ([canvas, places]) => {
  const times = [];
  const { port1, port2 } = new MessageChannel();
  for (const [at, [clientX, clientY]] of places.entries()) {
    await new Promise(requestAnimationFrame);
    await new Promise(setTimeout);
    let waited;
    const painted = new Promise((resolve) => (port1.onmessage = resolve));
    const start = performance.now();
    requestAnimationFrame(() => {
      waited = performance.now() - handled;
      port2.postMessage(null);
    });
    const type = at < places.length - 1 ? "pointermove" : "pointerup";
    canvas.dispatchEvent(new PointerEvent(type, { clientX, clientY, pointerId: 1, buttons: 1 }));
    const handled = performance.now();
    await painted;
    times.push(performance.now() - start - waited);
  }
  return times;
}"""


def busy_ms(devtools: CDPSession) -> float:
    """The processor time of the page's thread, which other programs do not lengthen."""
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return float(next(1000 * each["value"] for each in metrics if each["name"] == "ThreadTime"))


def time_stroke(page: Page, plane: str) -> list[float]:
    """Once round a circle that crosses the outline."""
    page.evaluate("new Promise(requestAnimationFrame)")  # The next frame makes this plane large.
    canvas = page.locator(f"[data-plane={plane}] .picture")
    box = canvas.bounding_box()
    assert box is not None
    angles = np.linspace(0, 2 * np.pi, 60)
    middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    places = (middle - box["height"] / 6 * np.c_[np.cos(angles), np.sin(angles)]).tolist()
    page.mouse.move(*places[0])
    page.mouse.down()
    times: list[float] = page.evaluate(TIME_STROKE, [canvas.element_handle(), places])
    page.mouse.up()
    if page.locator("[data-action=undo]").get_attribute("aria-disabled") == "true":
        raise click.ClickException("The stroke has changed nothing.")
    page.keyboard.press("Control+z")
    return times


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    with temporary_site():
        readers = make_readers(*volumes.ct(data))
        apps.get_model("studyapp", "Protocol").objects.update(correcting="always")
        with (
            reading_bench(readers) as bench,
            bench.reading("three planes", viewport=FULL_HD, slow=False) as page,
        ):
            page.wait_for_selector(READY)
            page.keyboard.press("1")
            wait_until_loaded(page)
            page.get_by_label("Brush, mm").fill("20")
            page.keyboard.press("Enter")
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable")
            for plane in PLANES["three planes"]:
                for name, key in TOOLS.items():
                    page.keyboard.press(key)
                    before = busy_ms(devtools)
                    *moves, lift = time_stroke(page, plane)
                    busy = (busy_ms(devtools) - before) / len(moves)
                    usual, slow = np.percentile(moves, [50, 95])
                    print(
                        f"{plane}, {name}: median {usual:.1f} ms, 95th percentile {slow:.1f} ms, "
                        f"lifting {lift:.1f} ms; processor {busy:.1f} ms a frame"
                    )
                page.keyboard.press("v")


if __name__ == "__main__":
    main()
