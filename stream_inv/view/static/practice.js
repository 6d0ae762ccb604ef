// The practice panel: the choice of a target, the moments that the user keeps, and the verdicts.

import { ARTICULATORS, CHANNELS, inIpa, inWords } from "./anatomy.js";
import { add, element, fetchJson, setAttributes, setText } from "./dom.js";
import { recall, remember } from "./memory.js";
import { PARTS, compare, miss } from "./nearness.js";

export const SOUNDS = await fetchJson("targets.json");
const MOST_KEPT = 30;
const WORDS = { near: "near", unsure: "cannot tell", free: "any", unknown: "not in this model", idle: "–" };

export class Practice {
  #kept = recall("moments", []);
  #menu = element("target");
  #targets = [];

  constructor(changed) {
    this.changed = changed;
    this.rows = Object.keys(PARTS).map((part) => {
      const row = add(element("verdicts"), "tr");
      add(row, "th", { scope: "row" }, part);
      return { row, bar: add(add(add(row, "td"), "div", { class: "track" }), "div"), words: add(row, "td") };
    });
    this.#menu.addEventListener("change", () => this.choose(this.#targets[this.#menu.selectedIndex - 1]));
    this.#list();
  }

  #list() {
    const groups = { "Kept moments": this.#kept, Vowels: SOUNDS.vowels, Consonants: SOUNDS.consonants };
    this.#menu.replaceChildren(new Option("No target"));
    for (const [label, targets] of Object.entries(groups).filter(([, targets]) => targets.length)) {
      add(this.#menu, "optgroup", { label }).append(...targets.map((target) => new Option(nameOf(target))));
    }
    this.#targets = Object.values(groups).flat();
  }

  choose(target) {
    this.target = target;
    this.#menu.selectedIndex = this.#targets.indexOf(target) + 1;
    element("forget").hidden = !this.#kept.includes(target);
    this.changed();
  }

  keep(frame, speaker, sourceName) {
    const symbol = inIpa(frame.phone);
    const moment = { symbol, from: `${frame.time.toFixed(2)} s of ${sourceName}`, ...speaker.place(frame) };
    moment.free = CHANNELS.filter((name) => !speaker.channels.includes(name));
    this.#store([moment, ...this.#kept].slice(0, MOST_KEPT), moment);
  }

  forget() {
    this.#store(this.#kept.filter((moment) => moment !== this.target));
  }

  #store(kept, chosen) {
    this.#kept = kept;
    remember("moments", kept);
    this.#list();
    this.choose(chosen);
  }

  // The spoken frame, of `count` from `first`, that is nearest the target.
  nearest({ frames, speaker }, [first, count]) {
    let best = { miss: Infinity };
    for (let index = Math.max(first, 0); index < first + count; index++) {
      const own = frames[index].speech ? miss(speaker.place(frames[index]), this.target, speaker) : Infinity;
      if (own < best.miss) best = { miss: own, index };
    }
    return best.index;
  }

  // Judges the mean of some frames. With none, it says only what could be judged.
  judge(frames, speaker) {
    const poses = frames.map((frame) => speaker.place(frame));
    const mean = (key) => CHANNELS.map((_, i) => poses.reduce((sum, pose) => sum + pose[key][i], 0) / poses.length);
    const results = this.target ? compare({ tract: mean("tract"), spread: mean("spread") }, this.target, speaker) : [];
    this.rows.forEach(({ row, bar, words }, i) => {
      const { verdict, distance, mm, advice } = results[i] && (frames.length || !results[i].advice) ? results[i] : { verdict: "idle" };
      setAttributes(row, { class: verdict });
      setText(words, WORDS[verdict] ?? `${advice} ${mm.toFixed(0)} mm`);
      bar.style.transform = `scaleX(${["near", "off"].includes(verdict) ? (1 / (1 + distance ** 2 / 3)).toFixed(2) : 0})`;
    });
  }
}

export const nameOf = ({ symbol, example, from }) => `${symbol ? `/${symbol}/` : "The pose"} ${from ? `at ${from}` : `as in ${example}`}`;
export const lacking = (speaker) => ARTICULATORS.filter((name) => !speaker.has(name)).map(inWords);
