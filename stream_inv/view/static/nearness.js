// How near a pose is to a target, part by part. Both have a `tract`, and its `spread` as standard deviations.

import { AT, LIP_GAP, LIP_ROUNDING, articulatorOf, measure } from "./anatomy.js";

const LEAST_SPREAD = 0.6; // mm: nobody says a sound twice alike, however sure the model is
const INTERVAL = 1.645; // standard deviations that hold 90%
const USELESS = 8; // mm: a margin so wide would pass almost any sound

// An axis is a measure, the channel that stands for it, and the advice for too little and too much of it.
const axis = (channel, advice, sum = { [channel]: 1 }) => ({ channel, advice, sum });
const tongue = (name) => [axis(`${name}_y`, ["raise", "lower"]), axis(`${name}_x`, ["bring forward", "pull back"])];
export const PARTS = {
  "Lip opening": [axis("lower_lip_y", ["open", "close"], LIP_GAP)],
  "Lip rounding": [axis("upper_lip_x", ["push out", "draw in"], LIP_ROUNDING)],
  Jaw: [axis("jaw_y", ["raise", "lower"])],
  "Tongue tip": tongue("tongue_tip"),
  "Tongue middle": tongue("tongue_body"),
  "Tongue back": tongue("tongue_dorsum"),
  "Velum (nose)": [axis("velum_y", ["raise", "lower"])],
};

// The axes of a part that both the model and the target can speak for, or else why there are none.
function axesOf(part, target, speaker) {
  const known = PARTS[part].filter(({ channel }) => speaker.channels.includes(channel));
  const fixed = known.filter(({ channel }) => !target.free.includes(channel));
  return fixed.length ? fixed : known.length ? "free" : "unknown";
}

export function judgedArticulators(target, speaker) {
  const axes = Object.keys(PARTS).flatMap((part) => axesOf(part, target, speaker));
  return new Set(axes.flatMap(({ sum = {} }) => Object.keys(sum).filter((name) => name !== "jaw_x")).map(articulatorOf));
}

// For each part a `verdict`: near, off, unsure, free or unknown. The first three have a `distance`, in margins
// of error, and the `advice` and `mm` of the part's worst axis.
export function compare(pose, target, speaker) {
  return Object.keys(PARTS).map((part) => {
    const axes = axesOf(part, target, speaker);
    if (typeof axes === "string") return { part, verdict: axes };
    const misses = axes.map(({ sum, advice }) => {
      const spreads = Object.entries(sum).flatMap(([name, weight]) => [pose, target].map(({ spread }) => weight * spread[AT[name]]));
      const margin = INTERVAL * Math.hypot(LEAST_SPREAD, ...spreads);
      const excess = measure(sum, pose.tract) - measure(sum, target.tract);
      return { part, margin, mm: Math.abs(excess), distance: Math.abs(excess) / margin, advice: advice[Number(excess > 0)] };
    });
    const [worst] = misses.sort((a, b) => (b.distance > 1) - (a.distance > 1) || b.mm - a.mm);
    const unsure = misses.some(({ margin }) => margin > USELESS);
    return { ...worst, verdict: worst.distance > 1 ? "off" : unsure ? "unsure" : "near" };
  });
}

// One number by which to rank poses. It is in mm, so that a frame gains nothing by being uncertain.
export const miss = (pose, target, speaker) => Math.hypot(...compare(pose, target, speaker).map(({ mm = 0 }) => mm));
