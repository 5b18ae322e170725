// The review page: one rated segmentation with its reference, its map and the readers' marks.

/** @import { Mark } from "./view.js" */
import { bindDialogs } from "./dialogs.js";
import { browserSupported, elements, embeddedJson } from "./dom.js";
import { Scan } from "./scan.js";
import { Viewer } from "./viewer.js";

/** @param {{url: string, planes: string[], smooth?: boolean, marks: Mark[]}} settings */
async function review({ url, planes, smooth, marks }) {
  const viewer = new Viewer(planes, { marking: false, smooth });
  bindDialogs();
  for (const button of elements("[data-voxel]")) {
    const voxel = (button.dataset.voxel ?? "").split(",").map(Number);
    button.addEventListener("click", () => viewer.change((view) => view.goTo(voxel)));
  }
  try {
    const scan = await Scan.open(url);
    viewer.show(scan).marks = marks;
    scan.startDecoding();
    scan.download();
  } catch (error) {
    viewer.clear(`This case has not loaded. ${error instanceof Error ? error.message : ""}`);
  }
}

if (browserSupported()) review(embeddedJson("settings"));
