// What a mouse, a pen or a finger does to the mask.

/** @import { PointerTool, ToolInput } from "../viewer/gestures.js" */
/** @import { Panel } from "../viewer/panel.js" */
/** @import { View } from "../viewer/view.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Section } from "./section.js" */
/** @typedef {PointerTool & {paint: (ctx: CanvasRenderingContext2D, panel: Panel, view: View) => void}} Tool */
import { device } from "../viewer/overlays.js";
import { sweep } from "./brush.js";
import { drawFreehand } from "./freehand.js";
import { intensityAt } from "./intensities.js";
import { removeIsland } from "./islands.js";

const ADDING = "#5df28c";
const ERASING = "#ff5470";
const IN_RANGE = "#5df28c50";
// How near to the outline a freehand line must end, or a click on an island must be, in CSS pixels.
const SNAP_PIXELS = 10;
const PEN_ERASER = 32;

/** Alt, or the back of a pen. @param {PointerEvent} event */
const erases = (event) => event.altKey || Boolean(event.buttons & PEN_ERASER);

/** Every place passed since the last event: a browser reports a quick hand once a frame. @param {ToolInput} input @param {Section} section */
function placesOf({ event, panel, view }, section) {
  const passed = event.getCoalescedEvents?.() ?? [];
  return (passed.length ? passed : [event]).map((each) =>
    section.placeOf(panel.pointAt(view, each)),
  );
}

/** @param {Panel} panel @param {number[]} place */
const pixelOf = ({ place: { left, top, width, height } }, [x, y]) => [
  left + x * width,
  top + y * height,
];

/** @param {Panel} panel @param {Section} section */
const snapMm = ({ place }, { spacing_mm }) =>
  Math.max((device(SNAP_PIXELS) * spacing_mm[0]) / place.width, Math.min(...spacing_mm));

/** @implements {Tool} */
export class Brush {
  /** Where it is, and whether it adds there. @type {{panel: Panel, place: number[], erase: boolean, adds: boolean} | null} */
  #cursor = null;
  /** The slice of the stroke that is being drawn. @type {Section | null} */
  #section = null;

  /** @param {Editor} editor @param {"push" | "paint" | "erase" | "range"} kind */
  constructor(editor, kind) {
    this.editor = editor;
    this.kind = kind;
  }

  /** @param {ToolInput | null} input */
  hover(input) {
    if (this.#section) return;
    const section = input && this.editor.sectionIn(input.panel);
    if (!input || !section) return void (this.#cursor = null);
    const erase = this.kind === "erase" || erases(input.event);
    this.#cursor = { panel: input.panel, place: section.placeOf(input.point), erase, adds: false };
    this.#aim(section);
  }

  /** Until a stroke begins, what the brush would do depends on the slice under it. @param {Section} section */
  #aim(section) {
    const cursor = this.#cursor;
    if (!cursor || this.#section) return;
    const pushesIn = this.kind === "push" && !section.empty && !section.contains(cursor.place);
    cursor.adds = !cursor.erase && !pushesIn;
  }

  /** @param {ToolInput} input */
  press(input) {
    this.hover(input);
    this.#section = this.editor.beginEdit(input.panel);
    if (this.#section) this.#moveThrough([this.#section.placeOf(input.point)]);
  }

  /** @param {ToolInput} input */
  drag(input) {
    if (!this.#section) return;
    // The wheel has turned in mid-stroke. Drawing on would change a slice that is out of sight.
    if (input.view.voxel[this.#section.plane.through] !== this.#section.index)
      return this.release(input);
    this.#moveThrough(placesOf(input, this.#section));
  }

  /** @param {ToolInput} input */
  release(input) {
    const section = this.#section;
    this.#section = null;
    if (
      section &&
      !this.editor.commit(section.address) &&
      this.kind === "push" &&
      !this.#cursor?.adds
    ) {
      this.editor.say(
        "Begun outside, this brush pushes the outline in. To draw a new island, use Paint.",
      );
    }
    this.hover(input.event.pointerType === "touch" ? null : input);
  }

  cancel() {
    if (this.#section) this.editor.rollBack();
    this.#section = this.#cursor = null;
  }

  /** @param {number[][]} places */
  #moveThrough(places) {
    const [section, cursor] = [this.#section, this.#cursor];
    if (!section || !cursor) return;
    const inRange = this.#inRange(cursor.panel);
    for (const place of places) {
      sweep(section, cursor.place, place, this.editor.controls.brushMm / 2, (x, y) => {
        const id = section.id(x, y);
        // Erasing, the range brush spares what is in range, and so trims an outline to it.
        if (!inRange || inRange(id) === cursor.adds) section.mask.set(id, cursor.adds);
      });
      cursor.place = place;
    }
    section.mask.refresh();
  }

  /** @param {Panel} panel @returns {((id: number) => boolean) | null} */
  #inRange({ image }) {
    const scan = this.editor.viewer.view?.scan;
    if (this.kind !== "range" || !scan) return null;
    const [low, high] = this.editor.rangeOf(image);
    return (id) => {
      const intensity = intensityAt(scan, image, id);
      return intensity >= low && intensity <= high;
    };
  }

  /** @param {CanvasRenderingContext2D} ctx @param {Panel} panel */
  paint(ctx, panel) {
    const [cursor, section] = [this.#cursor, this.editor.sectionIn(panel)];
    if (!cursor || !section || cursor.panel.plane !== panel.plane) return;
    this.#aim(section);
    const radius_mm = this.editor.controls.brushMm / 2;
    const { width, height } = panel.place;
    const inRange = panel === cursor.panel && this.#inRange(panel);
    if (inRange) {
      ctx.beginPath();
      sweep(section, cursor.place, cursor.place, radius_mm, (x, y) => {
        const [left, top] = pixelOf(panel, [x, y]);
        if (inRange(section.id(x, y))) ctx.rect(left, top, width, height);
      });
      ctx.fillStyle = IN_RANGE;
      ctx.fill();
    }
    const [x, y] = pixelOf(panel, cursor.place);
    ctx.beginPath();
    ctx.arc(x, y, (radius_mm * width) / section.spacing_mm[0], 0, 2 * Math.PI);
    // Colour alone would not tell every reader whether it adds.
    strokeLine(ctx, cursor.adds ? ADDING : ERASING, cursor.adds ? [] : [device(5), device(4)]);
  }
}

/** @implements {Tool} */
export class Freehand {
  /** @type {{section: Section, line: number[][], erase: boolean} | null} */
  #stroke = null;

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
  }

  /** @param {ToolInput} input */
  press({ panel, point, event }) {
    const section = this.editor.beginEdit(panel);
    this.#stroke = section && { section, line: [section.placeOf(point)], erase: erases(event) };
  }

  /** @param {ToolInput} input */
  drag(input) {
    const stroke = this.#stroke;
    if (!stroke) return;
    if (input.view.voxel[stroke.section.plane.through] !== stroke.section.index) this.cancel();
    else stroke.line.push(...placesOf(input, stroke.section));
  }

  /** @param {ToolInput} input */
  release({ panel }) {
    if (!this.#stroke) return;
    const { section, line, erase } = this.#stroke;
    this.#stroke = null;
    const used = drawFreehand(section, line, snapMm(panel, section), erase);
    this.editor.commit(section.address);
    if (!used) this.editor.say("Begin and end the line on the outline, or close it into a loop.");
  }

  cancel() {
    if (this.#stroke) this.editor.rollBack();
    this.#stroke = null;
  }

  /** @param {CanvasRenderingContext2D} ctx @param {Panel} panel */
  paint(ctx, panel) {
    if (this.#stroke?.section.plane !== panel.plane) return;
    ctx.beginPath();
    for (const [x, y] of this.#stroke.line.map((place) => pixelOf(panel, place))) ctx.lineTo(x, y);
    strokeLine(ctx, this.#stroke.erase ? ERASING : ADDING, []);
  }
}

/** @implements {Tool} */
export class IslandRemover {
  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
  }

  /** On release, so that the first finger of a pinch removes nothing. @param {ToolInput} input */
  release({ panel, point, event }) {
    const section = this.editor.beginEdit(panel);
    if (!section) return;
    const { mask, plane } = section;
    const place = section.placeOf(point);
    // A speck is too small to hit, so the nearest voxel will do.
    let nearest = { id: -1, mm: Infinity };
    sweep(section, place, place, snapMm(panel, section), (x, y) => {
      const [id, mm] = [section.id(x, y), section.distanceMm(place, [x + 0.5, y + 0.5])];
      if (mask.has(id) && mm < nearest.mm) nearest = { id, mm };
    });
    if (nearest.id < 0) {
      this.editor.rollBack();
      return this.editor.say("Click on the island.");
    }
    const before = mask.count;
    if (!event.altKey) removeIsland(mask, nearest.id, [0, 1, 2]);
    // What looks like an island here often joins the main part on another slice.
    const main = mask.count < before / 2;
    const flat = main || event.altKey;
    if (main) this.editor.rollBack();
    if (flat) removeIsland(mask, nearest.id, [plane.across, plane.down]);
    this.editor.commit(flat ? section.address : null);
    const ml = Number(((before - mask.count) * mask.voxelMl).toPrecision(2));
    this.editor.say(
      main
        ? "It belongs to the main part, so it was removed from this slice only."
        : `Removed ${ml} mL.`,
    );
  }

  press() {}
  drag() {}
  cancel() {}
  paint() {}
}

/** @param {CanvasRenderingContext2D} ctx @param {string} colour @param {number[]} dashes */
function strokeLine(ctx, colour, dashes) {
  ctx.strokeStyle = colour;
  ctx.lineWidth = device(1.5);
  ctx.setLineDash(dashes);
  ctx.stroke();
  ctx.setLineDash([]);
}
