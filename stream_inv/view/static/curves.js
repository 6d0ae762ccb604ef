// Smooth outlines through points, which are [x, y] or, for a sharp corner, [x, y, CORNER].

export const CORNER = true;
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
export const mix = (a, b, share) => [0, 1].map((i) => a[i] + (b[i] - a[i]) * share);
export const from = ([x, y], dx, dy, corner) => [x + dx, y + dy, corner];

// A closed SVG path, or only its stretch between two points, by their indices, which may be negative.
// Handles are a third of their own segment, so uneven spacing makes no loops.
export function outline(points, [first, last] = [0, points.length]) {
  const at = (index) => points[(index + points.length) % points.length];
  const handle = (index, towards) => {
    const [before, here, after] = [at(index - towards), at(index), at(index + towards)];
    if (here[2]) return here.slice(0, 2);
    const lengthTo = (other) => Math.hypot(other[0] - here[0], other[1] - here[1]) || 1;
    const [back, ahead] = [lengthTo(before), lengthTo(after)];
    const direction = [0, 1].map((i) => (after[i] - here[i]) / ahead + (here[i] - before[i]) / back);
    const scale = ahead / 3 / (Math.hypot(...direction) || 1);
    return [0, 1].map((i) => here[i] + direction[i] * scale);
  };
  const text = (point) => `${point[0].toFixed(2)},${point[1].toFixed(2)}`;
  let path = `M${text(at(first))}`;
  for (let i = first; i < last; i++) path += `C${[handle(i, 1), handle(i + 1, -1), at(i + 1)].map(text).join(" ")}`;
  return last - first === points.length ? `${path}Z` : path;
}
