// A model's channels, and how its frames are put on the nominal tract to be drawn.

import { AT, CHANNELS, GAINS, LIP_GAP, REST, articulatorOf, measure, palateHeight } from "./anatomy.js";
import { clamp } from "./curves.js";

const USUAL_DEVIATION = 2; // mm, for a publisher that does not describe its speaker
const TONGUE = CHANNELS.filter((name) => /tongue.*_x/.test(name)).map((name) => AT[name]);

export class Speaker {
  // `first` is a position to take as rest, if `meta` gives none.
  constructor(meta, first) {
    const given = (values) => values?.length === meta.channels.length && values;
    this.channels = meta.channels;
    this.rate = meta.frame_rate ?? 100;
    this.nominal = Boolean(meta.nominal) && String(meta.channels) === String(CHANNELS);
    this.rest = given(meta.rest) || first;
    this.deviation = given(meta.deviation) || meta.channels.map(() => USUAL_DEVIATION);
    this.articulators = new Set(meta.channels.map(articulatorOf));
    // Each nominal channel follows the speaker's own, or else the neighbours that the speaker has.
    this.terms = CHANNELS.map((name, target) => {
      const leaders = this.channels.includes(name) ? [name] : this.channels.filter((other) => GAINS[AT[other]]?.[target]);
      return leaders.map((leader) => {
        const source = this.channels.indexOf(leader);
        return [source, this.nominal ? 1 : GAINS[AT[leader]][target] / this.deviation[source] / leaders.length];
      });
    });
  }

  has(articulator) {
    return this.articulators.has(articulator);
  }

  // A frame's position and standard deviation on the nominal tract.
  place({ position, std }) {
    const sum = (value) => this.terms.map((terms) => terms.reduce((total, [source, gain]) => total + gain * value(source), 0));
    const tract = this.nominal ? [...position] : sum((i) => position[i] - this.rest[i]).map((moved, i) => REST[i] + moved);
    tract[AT.lower_lip_y] = Math.min(tract[AT.lower_lip_y], tract[AT.upper_lip_y]);
    for (const x of TONGUE) tract[x + 1] = Math.min(tract[x + 1], palateHeight(tract[x]));
    return { tract, spread: sum((i) => std[i]) };
  }

  // The one tract that every view draws. As an avatar's do, the lips shut in silence and for a p, b or m.
  pose(frame, stillness = 0) {
    const still = Math.max(stillness, clamp((frame.silence - 0.9) / 0.1));
    const tract = this.place(frame).tract.map((value, i) => value + still * (REST[i] - value));
    return shutLips(tract, Math.max(still, clamp((frame.bilabial - 0.1) / 0.3)));
  }
}

function shutLips(tract, share) {
  const closing = share * measure(LIP_GAP, tract);
  tract[AT.upper_lip_y] -= 0.2 * closing;
  tract[AT.lower_lip_y] += 0.8 * closing;
  return tract;
}

export const RESTING = shutLips([...REST], 1);
export const NOBODY = new Speaker({ channels: CHANNELS, nominal: true }, REST);
