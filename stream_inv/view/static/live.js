// A source that keeps coming: what a followed stream and the microphone share.

import { clamp } from "./curves.js";
import { now } from "./dom.js";
import { Pacer } from "./pacer.js";
import { FIELDS, Take, keep } from "./take.js";
import { toPcm } from "./wave.js";
import { Connection } from "/stream-inv/index.js";

const [STALLED, AT_REST] = [0.08, 0.14]; // seconds without a frame, between which the mouth goes to rest
const NO_SERVER = ["No connection to stream-inv. Retrying…", "trouble"];

export class Live {
  growing = true;
  take = new Take();
  pacer = new Pacer();
  runs = 0;
  shownAt = -Infinity;
  lost = false;

  // `changed` is called when there is something new to draw. Unless `paced`, frames are shown as they come.
  constructor(options, changed, paced) {
    this.changed = changed;
    this.connection = Object.assign(new Connection({ fields: FIELDS, ...options }), {
      onopen: () => this.#connected(true),
      onclose: () => this.#connected(false),
      onstart: (run) => this.start(run),
      onframes: (run, frames) => this.#receive(run, frames, paced && !run.meta.live),
    });
  }

  #connected(connected) {
    this.lost = !connected;
    if (connected) this.opened();
    this.changed();
  }

  opened() {}

  start({ meta }) {
    this.runs++;
    this.newModel = Take.modelOf(meta) !== this.take.model;
  }

  #receive({ meta }, frames, paced) {
    if (this.newModel && frames.length) {
      [this.take, this.newModel] = [Object.assign(new Take(meta, frames[0]), { sounds: this.take.sounds }), false];
      this.pacer.clear();
    }
    const kept = frames.map((frame) => keep(frame, this.runs, this.connection.names));
    const arrival = now();
    if (paced) for (const frame of kept) this.pacer.add(frame, arrival);
    this.advance(paced ? [] : kept);
    this.changed();
  }

  hear(run, time, rate, samples) {
    this.take.sounds.push({ run, time, rate, samples: toPcm(samples) });
  }

  // Moves the frames that are due into the take.
  advance(others = []) {
    const due = [...this.pacer.release(now()), ...others];
    if (!due.length) return;
    for (const frame of due) this.take.frames.push(frame);
    this.take.forgetOld();
    this.shownAt = now();
  }

  get stillness() {
    return clamp((now() - this.shownAt - STALLED) / (AT_REST - STALLED));
  }

  // Whether the picture will change even if nothing more arrives.
  get moving() {
    return this.pacer.waiting.length > 0 || this.stillness < 1;
  }

  // What is wrong with the socket, as [text, mood], if anything is.
  get trouble() {
    if (!this.connection.connected) return this.lost ? NO_SERVER : ["Connecting…", ""];
  }

  close() {
    this.connection.close();
  }
}
