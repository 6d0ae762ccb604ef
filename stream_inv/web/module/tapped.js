// Sound from an AudioNode: it is sent as it passes and, given a delay, played that much later.

import { capture } from "./capture.js";

const ANSWER = 0.08; // seconds of the delay that are kept for a block to fill and its frames to come
const LONGEST_LOOKAHEAD = 0.25;
const SILENT_BLOCKS = 2; // of exact zeros, as from a paused element or a muted track, end a run

export class Tapped {
  #connection; #source; #output; #delay; #line; #run; #stop;
  #silent = 0;
  #closed = false;

  constructor(connection, source, output, delay = null) {
    [this.#connection, this.#source, this.#output, this.#delay] = [connection, source, output, delay];
  }

  async open() {
    this.#stop = await capture(this.#source, (samples, time) => this.#hear(samples, time));
    if (this.#closed) this.#stop();
    else this.interrupt();
  }

  /** Drops the sound that is on its way through the delay. */
  interrupt() {
    this.#unplug();
    if (this.#delay === null || this.#closed) return;
    const times = { delayTime: this.#delay, maxDelayTime: this.#delay + 0.01 };
    this.#line = new DelayNode(this.#source.context, times);
    this.#source.connect(this.#line).connect(this.#output);
  }

  close() {
    this.#closed = true;
    this.#stop?.();
    this.#unplug();
  }

  #unplug() {
    if (!this.#line) return;
    this.#source.disconnect(this.#line);
    this.#line.disconnect();
    this.#line = null;
  }

  #hear(samples, time) {
    this.#silent = samples.some(Boolean) ? 0 : this.#silent + 1;
    if (this.#silent >= SILENT_BLOCKS) return this.#run?.end();
    if (!this.#run?.open && !this.#silent && this.#connection.connected) {
      const lookahead = Math.min(Math.max(this.#delay - ANSWER, 0), LONGEST_LOOKAHEAD);
      this.#run = this.#connection.begin(this.#source.context.sampleRate, { lookahead });
      Object.assign(this.#run, this.#delay === null ? { live: true } : { start: time + this.#delay });
    }
    this.#run?.send(samples);
  }
}
