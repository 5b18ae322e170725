// A freehand line either takes the place of a stretch of the outline, or closes on itself.

/** @import { Section } from "./section.js" */
/** @typedef {number[][]} Line Places, in order. */
import { isOuter } from "./section.js";

// A line is a loop if the gap between its ends is no more than this share of its length.
const LOOP_GAP = 0.15;

/**
 * A loop is added, or cut out if it lies wholly inside. Any other line must begin and end at the outline.
 * @param {Section} section @param {Line} line
 * @param {number} snap_mm An end this near to the outline is on it.
 * @param {boolean} erase Whether to cut out what the line encloses, wherever it lies.
 * @returns {boolean} Whether the line could be used.
 */
export function drawFreehand(section, line, snap_mm, erase) {
  const gap = section.distanceMm(line[0], line[line.length - 1]);
  const loop = erase || section.empty || gap <= LOOP_GAP * lengthMm(section, line);
  if (!loop) return redraw(section, line, snap_mm);
  const inside = !erase && !line.every((place) => section.contains(place));
  for (const id of enclosed(section, line)) section.mask.set(id, inside);
  return true;
}

/** @param {Section} section */
export function fillHoles(section) {
  for (const contour of section.contours().filter(isOuter)) {
    for (const id of enclosed(section, contour)) section.mask.set(id, true);
  }
}

/** @param {Section} section @param {Line} line @param {number} snap_mm */
function redraw(section, line, snap_mm) {
  const joined = section.contours().flatMap((contour) => {
    const stretch = trimmed(section, line, contour, snap_mm);
    return stretch ? [{ contour, stretch }] : [];
  });
  if (!joined.length) return false;
  const { contour, stretch } = joined.reduce((a, b) =>
    b.stretch.length > a.stretch.length ? b : a,
  );
  const [from, to] = [stretch[0], stretch[stretch.length - 1]].map(
    (end) => nearest(section, contour, end).at,
  );
  // The line closes a ring with either way round the outline. The smaller ring is the change.
  const [one, other] = [arc(contour, to, from), arc(contour, from, to).reverse()].map((way) =>
    enclosed(section, [...stretch, ...way]),
  );
  const within = new Set(enclosed(section, contour));
  const solid = isOuter(contour);
  for (const id of one.length < other.length ? one : other)
    section.mask.set(id, within.has(id) !== solid);
  return true;
}

/**
 * The line less what overshoots the contour at its ends; null unless both ends reach the contour.
 * @param {Section} section @param {Line} line @param {Line} contour @param {number} snap_mm
 */
function trimmed(section, line, contour, snap_mm) {
  let stretch = line;
  for (let end = 0; end < 2; end++) {
    const near = nearest(section, contour, stretch[0]).mm <= snap_mm;
    const crossing = firstCrossing(stretch, contour);
    const overshoot = crossing
      ? lengthMm(section, [...stretch.slice(0, crossing.at), crossing.place])
      : Infinity;
    if (crossing && (!near || overshoot <= 2 * snap_mm))
      stretch = [crossing.place, ...stretch.slice(crossing.at)];
    else if (!near) return null;
    stretch = [...stretch].reverse();
  }
  return lengthMm(section, stretch) > 0 ? stretch : null;
}

/** Where the line first crosses the contour, and its next corner. @param {Line} line @param {Line} contour */
function firstCrossing(line, contour) {
  for (let at = 1; at < line.length; at++) {
    const [[x, y], [toX, toY]] = [line[at - 1], line[at]];
    let first = Infinity;
    for (let edge = 0; edge < contour.length; edge++) {
      const [a, b] = [contour[edge], contour[(edge + 1) % contour.length]];
      const turn = (toX - x) * (b[1] - a[1]) - (toY - y) * (b[0] - a[0]);
      const onLine = ((a[0] - x) * (b[1] - a[1]) - (a[1] - y) * (b[0] - a[0])) / turn;
      const onEdge = ((a[0] - x) * (toY - y) - (a[1] - y) * (toX - x)) / turn;
      if (onLine >= 0 && onLine <= 1 && onEdge >= 0 && onEdge <= 1) first = Math.min(first, onLine);
    }
    if (first <= 1) return { at, place: [x + first * (toX - x), y + first * (toY - y)] };
  }
  return null;
}

/** @param {Section} section @param {Line} contour @param {number[]} place */
function nearest(section, contour, place) {
  return contour
    .map((corner, at) => ({ at, mm: section.distanceMm(corner, place) }))
    .reduce((a, b) => (b.mm < a.mm ? b : a));
}

/** @param {Line} contour @param {number} from @param {number} to */
const arc = (contour, from, to) =>
  from <= to ? contour.slice(from, to + 1) : [...contour.slice(from), ...contour.slice(0, to + 1)];

/** @param {Section} section @param {Line} line */
const lengthMm = (section, line) =>
  line.reduce((sum, place, at) => sum + (at && section.distanceMm(line[at - 1], place)), 0);

/** The ids of the voxels whose centres a ring winds round. @param {Section} section @param {Line} ring */
function enclosed(section, ring) {
  const [width, height] = section.size;
  /** @type {{x: number, turn: number}[][]} */
  const rows = [];
  ring.forEach(([x, y], at) => {
    const [toX, toY] = ring[(at + 1) % ring.length];
    const stop = Math.min(height, Math.ceil(Math.max(y, toY) - 0.5));
    for (let row = Math.max(0, Math.ceil(Math.min(y, toY) - 0.5)); row < stop; row++) {
      (rows[row] ??= []).push({
        x: x + ((row + 0.5 - y) * (toX - x)) / (toY - y),
        turn: Math.sign(toY - y),
      });
    }
  });
  /** @type {number[]} */
  const ids = [];
  rows.forEach((crossings, row) => {
    crossings.sort((a, b) => a.x - b.x);
    for (let at = 0, winding = 0; at < crossings.length; at++) {
      if (!(winding += crossings[at].turn)) continue;
      const stop = Math.min(width, Math.ceil(crossings[at + 1].x - 0.5));
      for (let x = Math.max(0, Math.ceil(crossings[at].x - 0.5)); x < stop; x++)
        ids.push(section.id(x, row));
    }
  });
  return ids;
}
