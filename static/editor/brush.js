/** @import { Section } from "./section.js" */

/**
 * Visit the voxels whose centres a round brush covers on its straight way between two places. The
 * voxels under its middle count too, so that a brush thinner than a slice still draws.
 * @param {Section} section @param {number[]} from @param {number[]} to @param {number} radius_mm
 * @param {(x: number, y: number) => void} visit
 */
export function sweep({ size, spacing_mm }, from, to, radius_mm, visit) {
  const [xs, ys] = [0, 1].map((axis) => {
    const reach = radius_mm / spacing_mm[axis];
    const first = Math.floor(Math.min(from[axis], to[axis]) - reach);
    const last = Math.floor(Math.max(from[axis], to[axis]) + reach);
    return [Math.max(0, first), Math.min(size[axis] - 1, last)];
  });
  const [wayX, wayY] = [0, 1].map((axis) => (to[axis] - from[axis]) * spacing_mm[axis]);
  const waySquared = wayX ** 2 + wayY ** 2;
  const thin = radius_mm < Math.hypot(...spacing_mm) / 2;
  for (let y = ys[0]; y <= ys[1]; y++) {
    const offY = (y + 0.5 - from[1]) * spacing_mm[1];
    for (let x = xs[0]; x <= xs[1]; x++) {
      const offX = (x + 0.5 - from[0]) * spacing_mm[0];
      const along =
        waySquared && Math.min(1, Math.max(0, (offX * wayX + offY * wayY) / waySquared));
      const covered = (offX - along * wayX) ** 2 + (offY - along * wayY) ** 2 <= radius_mm ** 2;
      if (covered || (thin && passesThrough(from, to, [x, y]))) visit(x, y);
    }
  }
}

/** @param {number[]} from @param {number[]} to @param {number[]} voxel */
function passesThrough(from, to, voxel) {
  let [enters, leaves] = [0, 1];
  for (const axis of [0, 1]) {
    const way = to[axis] - from[axis];
    if (!way && Math.floor(from[axis]) !== voxel[axis]) return false;
    if (!way) continue;
    const edges = [0, 1].map((side) => (voxel[axis] + side - from[axis]) / way);
    enters = Math.max(enters, Math.min(...edges));
    leaves = Math.min(leaves, Math.max(...edges));
  }
  return enters < leaves;
}
