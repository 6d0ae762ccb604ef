// The mouth from the front, from the same tract as the section. Millimetres, y down.
// No channel gives the mouth's width: it is drawn from how far the lips push forward.

import { AT, LIP_GAP, LIP_ROUNDING, REST, measure } from "./anatomy.js";
import { CORNER, clamp, outline } from "./curves.js";
import { add, setAttributes } from "./dom.js";

const TOOTH_EDGES = [-21, -17.5, -13, -7.5, 0, 7.5, 13, 17.5, 21];
const TEETH_SHOWN = 2.5; // the lips' edges hide less of the upper teeth than their section suggests

export class FrontView {
  constructor(svg) {
    const path = (parent, names) => add(parent, "path", { class: names });
    this.lips = path(svg, "lips lip");
    this.opening = path(svg, "opening");
    this.clip = add(add(svg, "clipPath", { id: "inside" }), "path");
    const inside = add(svg, "g", { "clip-path": "url(#inside)" });
    this.tongue = add(inside, "ellipse", { class: "tongue muscle", rx: 16, ry: 8 });
    this.lowerTeeth = path(inside, "lower-teeth tooth");
    setAttributes(path(inside, "upper-teeth tooth"), { d: teeth(TEETH_SHOWN, -12, 1) });
    setAttributes(this.lowerTeeth, { d: teeth(0, 10, 0.82) });
    this.ghost = add(svg, "g", { class: "ghost absent" });
    for (const part of ["lips", "opening"]) path(this.ghost, part);
  }

  describe(speaker) {
    this.lips.classList.toggle("unknown", !speaker.has("upper_lip") && !speaker.has("lower_lip"));
    this.lowerTeeth.classList.toggle("unknown", !speaker.has("jaw"));
    this.tongue.classList.toggle("unknown", !speaker.has("tongue_tip"));
  }

  draw(tract) {
    const [lips, opening] = outlines(tract);
    setAttributes(this.lips, { d: lips });
    for (const path of [this.opening, this.clip]) setAttributes(path, { d: opening });
    setAttributes(this.lowerTeeth, { transform: `translate(0,${(1 - tract[AT.jaw_y]).toFixed(2)})` });
    setAttributes(this.tongue, { cy: (11 - 0.9 * tract[AT.tongue_tip_y]).toFixed(2) });
  }

  drawGhost(tract, judged) {
    this.ghost.classList.toggle("absent", !judged.has("lower_lip"));
    if (tract) outlines(tract).forEach((d, i) => setAttributes(this.ghost.children[i], { d }));
  }
}

function teeth(edge, length, scale) {
  return TOOTH_EDGES.slice(1).map((right, i) => {
    const [from, to] = [TOOTH_EDGES[i] * scale, right * scale];
    const y = edge - ((from + to) / 2) ** 2 / 260;
    return `M${from},${y + length}V${y + Math.sign(length)}Q${from},${y} ${from + 1},${y}H${to - 1}Q${to},${y} ${to},${y + Math.sign(length)}V${y + length}Z`;
  }).join("");
}

// The lips' outer edge, and their opening.
function outlines(tract) {
  const [top, bottom, gap] = [-tract[AT.upper_lip_y], -tract[AT.lower_lip_y], measure(LIP_GAP, tract)];
  const pout = measure(LIP_ROUNDING, tract) - measure(LIP_ROUNDING, REST);
  const [round, wide, pressed] = [clamp((pout - 0.4) / 2), clamp(-pout / 1.5), clamp(1 - gap / 1.5)];
  const tucked = clamp((tract[AT.upper_lip_x] - tract[AT.lower_lip_x] + tract[AT.jaw_x] + 1) / 2) * clamp(2 - gap / 3);
  const pucker = round * (1 - 0.6 * pressed);
  const half = 24 + 3 * wide - 9 * pucker - 0.1 * gap;
  const inner = half - 1.5 - 9 * pucker;
  const corner = top + 0.38 * gap - wide * clamp(gap / 6);
  const [upper, lower] = [6.5 + 2 * pucker - pressed, 8.5 + 2 * pucker - pressed - 3 * tucked];
  const bend = (y, share) => y + (corner - y) * share;
  const mirrored = (points) => outline([...points, ...points.slice(1, -1).reverse().map(([x, y, sharp]) => [-x, y, sharp])]);
  const sharp = pucker < 0.5 && CORNER;
  return [
    mirrored([
      [0, top - upper + 1.2], [0.22 * half, top - upper], [0.62 * half, bend(top - upper, 0.33)], [half, corner, sharp],
      [0.6 * half, bend(bottom + lower, 0.22)], [0, bottom + lower],
    ]),
    mirrored([[0, top], [0.6 * inner, bend(top, 0.2)], [inner, corner, gap < 2 ? CORNER : sharp], [0.6 * inner, bend(bottom, 0.22)], [0, bottom]]),
  ];
}
