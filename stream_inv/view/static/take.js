// Frames in order, of one or more runs, with their sound where the page has it.

import { NOBODY, Speaker } from "./speaker.js";

const KEPT = 120; // seconds of a live source

// What the page keeps of a frame from the socket. `run` is a number that rises.
export function keep({ time, position, std, speech, phone, shapes }, run, names) {
  const [silence, bilabial] = ["viseme_sil", "viseme_PP"].map((name) => shapes?.[names.shapes.indexOf(name)] ?? 0);
  return { run, time, position: [...position], std: [...std], speech, phone: names.phones[phone], silence, bilabial };
}
export const FIELDS = ["position", "std", "speech", "phone", "shapes"];

export class Take {
  frames = [];
  sounds = []; // { run, time, rate, samples }, on the frames' time axis
  dropped = 0; // how many frames came before the first

  constructor(meta, first) {
    this.model = Take.modelOf(meta);
    this.speaker = meta ? new Speaker(meta, [...first.position]) : NOBODY;
  }

  // Runs of one model can share a take.
  static modelOf(meta) {
    return JSON.stringify([meta?.channels, meta?.frame_rate, meta?.nominal, meta?.rest, meta?.deviation]);
  }

  // Whether frame `index` carries on from the one before it, with no gap and no new run.
  continues(index) {
    const [before, here] = [this.frames[index - 1], this.frames[index]];
    return before?.run === here.run && here.time - before.time < 1.5 / this.speaker.rate;
  }

  forgetOld() {
    const excess = this.frames.length - Math.ceil(KEPT * this.speaker.rate);
    if (excess < this.speaker.rate) return;
    this.dropped += this.frames.splice(0, excess).length;
    const [{ run, time }] = this.frames;
    const needed = this.sounds.findIndex((each) => each.run > run || (each.run === run && each.time + each.samples.length / each.rate > time));
    this.sounds.splice(0, needed < 0 ? Infinity : needed);
  }

  // A copy that no longer grows.
  frozen() {
    return Object.assign(new Take(), this, { frames: [...this.frames], sounds: [...this.sounds] });
  }
}
