// The vowel chart. The dot and the vowels' own symbols are placed by one map, from the tongue and jaw.

import { isVowel, measure } from "./anatomy.js";
import { clamp } from "./curves.js";
import { add, setAttributes } from "./dom.js";
import { SOUNDS } from "./practice.js";

const [WIDTH, HEIGHT] = [100, 70];
const TRAIL = 0.25; // seconds

function place(tract) {
  const [back, down] = SOUNDS.chart.map(({ sum, plus }) => clamp(plus + measure(sum, tract), -0.1, 1.12));
  return [WIDTH * back, HEIGHT * down].map((value) => value.toFixed(1));
}

export class VowelChart {
  constructor(svg, choose) {
    add(svg, "path", { class: "grid", d: "M0,0H100V70H50ZM16.7,23.3H100M33.3,46.7H100M50,0L75,70" });
    const captions = [["front", 0, -13], ["back", 100, -13], ["close", -4, 13], ["open", 30, 72]];
    for (const [caption, x, y] of captions) add(svg, "text", { class: "caption", x, y }, caption);
    this.aim = add(svg, "circle", { class: "aim absent", r: 6.5 });
    this.trail = add(svg, "polyline", { class: "trail" });
    this.dot = add(svg, "circle", { class: "now absent", r: 3.6 });
    for (const vowel of SOUNDS.vowels) {
      const [x, y] = place(vowel.tract);
      const symbol = add(svg, "text", { class: "vowel", x, y }, vowel.symbol);
      add(symbol, "title", {}, `as in ${vowel.example}`);
      symbol.onclick = () => choose(vowel);
    }
  }

  drawTarget(target) {
    this.#mark(this.aim, target && !SOUNDS.consonants.includes(target) && place(target.tract));
  }

  // The vowel that is sounding at frame `index`, if one is, and the way there.
  draw({ frames, speaker }, index) {
    const chartable = speaker.has("tongue_body") || speaker.has("tongue_dorsum");
    const places = [];
    for (let at = index; chartable && at >= 0 && at > index - TRAIL * speaker.rate; at--) {
      const { speech, phone } = frames[at];
      if (!speech || (phone && !isVowel(phone))) break;
      places.push(place(speaker.place(frames[at]).tract));
    }
    setAttributes(this.trail, { points: places.join(" ") });
    this.#mark(this.dot, places[0]);
  }

  #mark(circle, at) {
    circle.classList.toggle("absent", !at);
    if (at) setAttributes(circle, { cx: at[0], cy: at[1] });
  }
}
