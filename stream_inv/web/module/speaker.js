// Plays pieces of audio end to end, and says when each will begin on the context's clock.

import { Resampler } from "./resampler.js";

const SOONEST = 0.015; // seconds: a piece due sooner than this might be started late
const SILENCING = 0.004; // the time constant of a stop, so that it does not click

export class Speaker {
  #output; #gain = null; #sources = new Set();
  #resampler; #rate;
  #next = 0; // the sample on the context's clock at which the sound runs out

  constructor(output) {
    this.#output = output;
  }

  get until() {
    return this.#next / this.#output.context.sampleRate;
  }

  /** Whether a piece given now would follow the last with no gap. */
  get playing() {
    return this.until >= this.#output.context.currentTime + SOONEST;
  }

  /** After a gap, the piece waits `lead` seconds. Returns its start. */
  play(samples, rate, lead) {
    const { context } = this.#output, { sampleRate, currentTime } = context;
    if (!this.playing) this.#next = Math.ceil((currentTime + Math.max(lead, SOONEST)) * sampleRate);
    if (rate !== this.#rate) [this.#rate, this.#resampler] = [rate, new Resampler(rate, sampleRate)];
    const start = this.until, sound = this.#resampler.push(samples);
    if (!sound.length) return start;
    const buffer = new AudioBuffer({ length: sound.length, sampleRate });
    buffer.copyToChannel(sound, 0);
    if (!this.#gain) (this.#gain = new GainNode(context)).connect(this.#output);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.onended = () => this.#sources.delete(source);
    source.connect(this.#gain);
    source.start(start);
    this.#sources.add(source);
    this.#next += sound.length;
    return start;
  }

  stop() {
    const gain = this.#gain, { currentTime } = this.#output.context;
    gain?.gain.setTargetAtTime(0, currentTime, SILENCING);
    for (const source of this.#sources) source.stop(currentTime + 8 * SILENCING);
    this.#sources.clear();
    setTimeout(() => gain?.disconnect(), 200);
    [this.#gain, this.#next, this.#rate] = [null, 0, undefined];
  }
}
