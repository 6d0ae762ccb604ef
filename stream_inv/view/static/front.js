// The mouth from the front, driven by the ARKit shapes alone. Millimetres, y down.

import { CORNER, draw } from "./curves.js";

const TOOTH_EDGES = [-21, -17.5, -13, -7.5, 0, 7.5, 13, 17.5, 21];

function drawTeeth(id, edge, length, scale) {
  const teeth = TOOTH_EDGES.slice(1).map((right, i) => {
    const [from, to] = [TOOTH_EDGES[i] * scale, right * scale];
    const y = edge - ((from + to) / 2) ** 2 / 260;
    return `M${from},${y + length}V${y + Math.sign(length)}Q${from},${y} ${from + 1},${y}H${to - 1}Q${to},${y} ${to},${y + Math.sign(length)}V${y + length}Z`;
  });
  document.getElementById(id).setAttribute("d", teeth.join(""));
}

export function updateFront(shapes) {
  const weight = (name) => Number(shapes?.[name] ?? 0);
  const [jaw, pucker, funnel, press] = ["jawOpen", "mouthPucker", "mouthFunnel", "mouthPressLeft"].map(weight);
  const parted = jaw - weight("mouthClose");
  const half = 24 + 4 * weight("mouthStretchLeft") + 3 * weight("mouthSmileLeft") - 9 * pucker - 2 * jaw;
  const shut = 5 * weight("mouthClose") + 3.5 * pucker; // rounded lips meet below the upper teeth
  const top = shut - 6 * weight("mouthUpperUpLeft") - 3.5 * funnel - 1.5 * parted;
  const bottom = shut + 12 * parted + 7 * weight("mouthLowerDownLeft") + 3.5 * funnel;
  const corner = 0.35 * (top + bottom) - 2 * weight("mouthSmileLeft");
  const inner = half - 1.5 - 10 * pucker;
  const upper = 6.5 + 2 * pucker - 4 * press;
  const lower = 8.5 + 2 * pucker - 4 * press - 3.5 * weight("mouthRollLower");
  const bend = (y, share) => y + (corner - y) * share;
  const mirrored = (points) => [...points, ...points.slice(1, -1).reverse().map(([x, y, sharp]) => [-x, y, sharp])];

  draw("lips", mirrored([
    [0, top - upper + 1.2], [0.22 * half, top - upper], [0.62 * half, bend(top - upper, 0.33)], [half, corner, pucker < 0.5 && CORNER],
    [0.6 * half, bend(bottom + lower, 0.22)], [0, bottom + lower],
  ]));
  draw("opening", mirrored([
    [0, top], [0.6 * inner, bend(top, 0.2)], [inner, corner, pucker < 0.5 && CORNER], [0.6 * inner, bend(bottom, 0.22)], [0, bottom],
  ]));
  drawTeeth("upper-teeth", 1.8, -10, 1);
  drawTeeth("lower-teeth", 2.2 + 11 * jaw + 6 * pucker, 9, 0.82);
  const lift = 6 * weight("TongueTipUp") + 2 * weight("TongueUp") + 4 * weight("tongueOut");
  document.getElementById("front-tongue").setAttribute("cy", 9 + 8 * jaw + 6 * pucker - lift);
}
