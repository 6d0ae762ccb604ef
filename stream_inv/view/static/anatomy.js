// The nominal vocal tract, as the server describes it. A tract is one number for each channel, in mm.

import { fetchJson } from "./dom.js";

// `gains[a][b]` is how far channel b moves for one deviation of a speaker's channel a, if b may follow a.
export const { channels: CHANNELS, rest: REST, palate: PALATE, gains: GAINS } = await fetchJson("anatomy.json");
export const AT = Object.fromEntries(CHANNELS.map((name, index) => [name, index]));

export const articulatorOf = (channel) => channel.replace(/_[xy]$/, "");
export const ARTICULATORS = [...new Set(CHANNELS.map(articulatorOf))];
const PLAIN = new Map([["tongue_body", "tongue middle"], ["tongue_dorsum", "tongue back"]]);
export const inWords = (articulator) => PLAIN.get(articulator) ?? articulator.replaceAll("_", " ");
export const points = (tract) => ARTICULATORS.map((_, i) => [tract[2 * i], tract[2 * i + 1]]);

// Measures are weighted sums of channels.
export const LIP_GAP = { upper_lip_y: 1, lower_lip_y: -1 };
export const LIP_ROUNDING = { upper_lip_x: 0.6, lower_lip_x: 0.4, jaw_x: -0.4 };
export const measure = (sum, tract) => Object.entries(sum).reduce((total, [name, weight]) => total + weight * tract[AT[name]], 0);

export function palateHeight(x) {
  const next = PALATE.findIndex(([edge]) => edge > x);
  if (next <= 0) return PALATE[next ? PALATE.length - 1 : 0][1];
  const [[x0, y0], [x1, y1]] = [PALATE[next - 1], PALATE[next]];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}

const IPA = {
  AA: "ɑ", AE: "æ", AH: "ʌ", AO: "ɔ", AW: "aʊ", AY: "aɪ", CH: "tʃ", DH: "ð", EH: "ɛ", ER: "ɝ", EY: "eɪ", G: "ɡ", HH: "h", IH: "ɪ",
  IY: "i", JH: "dʒ", NG: "ŋ", OW: "oʊ", OY: "ɔɪ", R: "ɹ", SH: "ʃ", SIL: "", TH: "θ", UH: "ʊ", UW: "u", Y: "j", ZH: "ʒ",
};
export const inIpa = (phone = "SIL") => IPA[phone] ?? phone.toLowerCase();
export const isVowel = (phone) => /^[AEIOU]/.test(phone);
