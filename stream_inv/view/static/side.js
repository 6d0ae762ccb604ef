// The head in section, facing right. Millimetres, y up, the origin at the upper incisor's edge.

import { ARTICULATORS, PALATE, REST, points } from "./anatomy.js";
import { CORNER, clamp, from, mix, outline } from "./curves.js";
import { add, setAttributes, setText } from "./dom.js";

const [UPPER_LIP, LOWER_LIP, JAW, TIP, , DORSUM, VELUM] = points(REST);
const VELUM_RAISED = [[-66, 17], [-74, 15.5], [-81, 11], [-84, 3.5], [-86.5, 1], [-89, 5], [-90.6, 14], [-89.5, 22], [-80, 26], [-66, 26.3]];
const VELUM_LOWERED = [[-64.5, 14.5], [-69.7, 9.5], [-73.5, 3], [-75.5, -3.5], [-78, -6], [-80.5, -2.5], [-81, 6], [-78.5, 15], [-72.5, 21.5], [-64, 25]];
const FIXED = {
  air: [[-100, 55], [10, 55], [27, 27], [12, 22], [8, 4], [4, -22], [-8, -38], [-56, -54], [-62, -140], [-100, -140]].map((at) => [...at, CORNER]),
  skull: [
    [-400, 150, CORNER], [4, 150, CORNER], [12, 85], [10, 66], [13, 56], [22, 41], [29.5, 30], [29, 24.5], [24, 22.5],
    [21, 26], [14, 35], [2, 45], [-20, 50], [-48, 48], [-72, 42], [-86, 33], [-90, 20], [-90.5, 0], [-90.5, -30],
    [-89, -55], [-86, -66], [-79.5, -71], [-84, -77], [-87, -95], [-90, -200, CORNER], [-400, -200, CORNER],
  ],
  "upper-tooth": [[0, 0, CORNER], [1.6, 4], [1.3, 10], [-2, 18], [-5, 20.5], [-6.3, 14], [-5.7, 7], [-2.3, 2.6]],
  maxilla: [
    [5, 21.5, CORNER], [1.5, 16], [0.6, 10.5, CORNER], [-6.5, 9.5, CORNER], [-14, 15], [-22, 19.6], [-34, 21.6],
    [-46, 21.5], [-55, 22.5, CORNER], [-44, 25], [-20, 25.3], [-4, 24],
  ],
};
// From the back layer to the front one: each part's tissue, and the articulators that move it.
const TONGUE = ["tongue_tip", "tongue_body", "tongue_dorsum"];
const PARTS = {
  air: ["air"], skull: ["flesh"], "lower-face": ["flesh"], epiglottis: ["soft"], tongue: ["muscle", ...TONGUE],
  "lower-tooth": ["tooth", "jaw"], mandible: ["bone", "jaw"], "lower-lip": ["lip", "lower_lip"], velum: ["soft", "velum"],
  "upper-face": ["flesh"], "upper-tooth": ["tooth"], maxilla: ["bone"], "upper-lip": ["lip", "upper_lip"],
};
// A ghost is only the surfaces that shape the sound, as stretches of the outlines.
const SURFACES = { tongue: [-1, 6], "lower-tooth": [-2, 2], "lower-lip": [1, 4], "upper-lip": [1, 4], velum: [1, 8] };
const NAMES = [
  ["nasal cavity", -38, 36], ["palate", -36, 22], ["velum", -71, 28.5, "velum"], ["tongue", -40, -24], ["jaw", 22, -32, "jaw"],
  ["lips", 25, -4], ["pharynx", -101, -22],
];

export class SideView {
  // Unless `annotated`, it is only the head: no names, dots or ghost.
  constructor(svg, annotated = true) {
    const head = add(svg, "g", { transform: "scale(1,-1)" });
    const paths = (layer, names, kind) => Object.fromEntries(names.map((name) => [name, add(layer, "path", { class: `${name} ${kind(name)}` })]));
    this.paths = paths(head, Object.keys(PARTS), (name) => PARTS[name][0]);
    trace(this.paths, FIXED);
    if (!annotated) return;
    this.ghost = paths(add(head, "g", { class: "ghost" }), Object.keys(SURFACES), () => "");
    this.dots = ARTICULATORS.map(() => {
      const dot = add(head, "g", { class: "dot" });
      add(dot, "ellipse");
      add(dot, "circle", { r: 0.8 });
      return dot;
    });
    const names = add(svg, "g", { class: "names" });
    this.names = NAMES.map(([name, x, y]) => add(names, "text", { x, y: -y }, name));
  }

  // Greys out what the speaker's model does not have.
  describe(speaker) {
    for (const [name, [, ...movers]] of Object.entries(PARTS)) {
      this.paths[name].classList.toggle("unknown", movers.length > 0 && !movers.some((mover) => speaker.has(mover)));
    }
    ARTICULATORS.forEach((name, i) => this.dots[i].classList.toggle("absent", !speaker.has(name)));
    NAMES.forEach(([name, , , mover], i) => setText(this.names[i], !mover || speaker.has(mover) ? name : `${name}?`));
  }

  // `spread` is each channel's standard deviation, if there is a frame to have one.
  draw(tract, spread) {
    trace(this.paths, outlines(tract));
    if (!this.dots) return;
    points(tract).forEach(([x, y], i) => {
      setAttributes(this.dots[i], { transform: `translate(${x.toFixed(2)},${y.toFixed(2)})` });
      const [rx, ry] = [2 * i, 2 * i + 1].map((channel) => (spread?.[channel] ?? 0).toFixed(1));
      setAttributes(this.dots[i].firstChild, { rx, ry });
    });
  }

  // Outlines the parts that `judged` articulators move, as they are in `tract`.
  drawGhost(tract, judged) {
    const ghost = outlines(tract ?? REST);
    for (const [name, path] of Object.entries(this.ghost)) {
      setAttributes(path, { d: outline(ghost[name], SURFACES[name]) });
      path.classList.toggle("absent", !PARTS[name].some((mover) => judged.has(mover)));
    }
  }
}

function trace(paths, outlines) {
  for (const [name, points] of Object.entries(outlines)) setAttributes(paths[name], { d: outline(points) });
}

function outlines(tract) {
  const [upperLip, lowerLip, jaw, tip, body, dorsum, velum] = points(tract);
  const raised = clamp((velum[1] - VELUM[1] + 4.2) / 4.4);
  const flap = VELUM_LOWERED.map((lowered, i) => mix(lowered, VELUM_RAISED[i], raised));
  return {
    ...upperFace(upperLip),
    ...lowerFace(lowerLip, jaw),
    ...tongue(tip, body, dorsum, jaw),
    velum: [[-48, 19.8, CORNER], [-58, 18.3], ...flap, [-48, 26.3, CORNER]],
  };
}

function upperFace(lip) {
  const pout = lip[0] - UPPER_LIP[0];
  const front = [from(lip, -4.6, 1.3), lip, from(lip, 4 + 0.8 * pout, 1.7), from(lip, 5.3 + pout, 6, CORNER)];
  const hardPalate = PALATE.filter(([x]) => x > -52 && x < -4);
  return {
    "upper-face": [
      [-54, 19, CORNER], ...hardPalate, [1, 8, CORNER], [2.6, 13, CORNER], [3 + 0.4 * pout, 6], ...front,
      [13.6 + 0.6 * pout, 12], [15, 17.3], [21, 20.3], [14, 24], [0, 26], [-22, 27], [-54, 26.3, CORNER],
    ],
    "upper-lip": [from(lip, -5.7, 4.5, CORNER), ...front, from(lip, 0, 5)],
  };
}

function lowerFace(lip, jaw) {
  const pout = lip[0] - jaw[0] - (LOWER_LIP[0] - JAW[0]);
  const drop = jaw[1] - JAW[1];
  const front = [from(lip, -4.6, -1.3), lip, from(lip, 4.5 + 0.6 * pout, -2.3), from(lip, 4.7 + 0.6 * pout, -7.3, CORNER)];
  const groove = mix(from(lip, 0, -13.5), from(jaw, 11, -14.5), 0.55);
  const onJaw = (points) => points.map(([x, y, corner]) => from(jaw, x, y, corner));
  return {
    "lower-face": [
      from(jaw, -6, -9, CORNER), from(jaw, 1.5, -9.5, CORNER), from(jaw, 3.3, -14, CORNER),
      mix(from(lip, -6, -5), from(jaw, 4.3, -7), 0.5), ...front, groove,
      from(jaw, 13, -27), from(jaw, 11, -38), from(jaw, 0, -44), [-26, -52 + 0.6 * drop], [-42, -59 + 0.2 * drop],
      [-50, -72], [-53, -95], [-56, -200, CORNER], [-71, -200, CORNER], [-70, -95], [-70, -78], [-75, -71],
      [-68, -65], [-66, -52, CORNER], [-45, -30], from(jaw, -14, -15),
    ],
    "lower-lip": [from(lip, -5.6, -4.5, CORNER), ...front, from(lip, -0.5, -6)],
    "lower-tooth": onJaw([[0, 0, CORNER], [1.3, -4], [0.8, -10], [-2, -19], [-4.8, -17], [-5, -8.5], [-2.3, -3]]),
    mandible: onJaw([[0.8, -11, CORNER], [1, -19], [5, -29], [3.5, -37], [-4, -38], [-9.5, -30], [-8.7, -19], [-5.5, -10.5, CORNER]]),
  };
}

function tongue(tip, body, dorsum, jaw) {
  const [forward, up] = [0, 1].map((i) => dorsum[i] - DORSUM[i]);
  // The tip's sensor lies some way behind the apex, which curls up as the tip rises or draws back.
  const curl = clamp((tip[1] - body[1] + 8) / 9, -0.2, 1) - 0.12 * Math.min(tip[0] - TIP[0] + 2, 0);
  const apex = from(tip, 7.2 - 2.6 * curl, -4.6 + 1.8 * curl);
  // The tongue keeps its volume: a low, back body fills the pharynx and a high, front one opens it.
  const root = clamp(-73.5 + 1.4 * forward + 0.7 * up, -86, -63);
  // Soft tissue spreads against the palate, so it seals a little before its sensor gets there.
  const hump = from(dorsum, 0, Math.min(2.5 * clamp((up - 5.5) / 2), Math.max(10 - up, 0)));
  const base = mix([root, -46], [-68, -46], 0.6);
  const leaf = Math.min(root - 4.5, -76);
  return {
    tongue: [
      apex, tip, body, hump, [0.45 * root + 0.55 * dorsum[0] - 4.5, 0.6 * dorsum[1] - 4], [root, -16], [root, -32], base,
      [-52, -50], mix([-34, -45], from(jaw, -30, -40), 0.7), from(jaw, -10, -30, CORNER), from(jaw, -10.5, -17),
      mix(from(jaw, -13, -10), from(tip, -3, -12), 0.5), from(apex, -2.8, -3.8),
    ],
    epiglottis: [
      [-60, -44, CORNER], [0.7 * leaf + 0.3 * base[0], -43], [leaf, -34], [leaf - 2.2, -37], [0.4 * leaf - 45, -52],
      [-68, -63, CORNER], [-63, -55],
    ],
  };
}
