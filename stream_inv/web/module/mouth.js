// Sound in; the weights that go with what is being heard now, out.

import { Connection } from "./connection.js";
import { Pushed } from "./pushed.js";
import { Tapped } from "./tapped.js";
import { Timeline } from "./timeline.js";

const LIVE_HOLD = 0.06; // seconds for which a live frame stands: they come unevenly
const WATCHING_LEAD = 0.03; // for the same reason, a watched stream starts this long after it comes
const STALE = 0.25; // an output that has not moved for this long has stopped
const elementSources = new WeakMap(); // an element can be given only one

export class Mouth {
  #context; #ownsContext; #output; #lead; #watching;
  #timeline = new Timeline();
  #cuts = 0; // how often it has been emptied
  #pushed = null; #tapped = null; #element = null; #microphone = null;
  #attempts = 0; // to follow a source: only the newest may succeed
  #troubled = false;

  constructor({ context, lead = 0.08, ...options } = {}) {
    [this.#context, this.#ownsContext, this.#lead] = [context, !context, lead];
    this.#watching = options.watch != null;
    this.connection = Object.assign(new Connection({ ...options, fields: ["shapes"] }), {
      onframes: (run, frames) => this.#schedule(run, frames),
      onend: (run, reason) => reason === "failed" && this.#rest(),
      onreset: () => this.#rest(),
      onrefused: (reason) => this.#complain(reason),
      onopen: () => { this.#troubled = false; },
      onclose: () => {
        this.#rest();
        this.#complain("no connection: is it running with --web, and does it allow this page?");
      },
    });
  }

  get context() {
    return (this.#context ??= new AudioContext());
  }

  get output() {
    if (!this.#output) (this.#output = new GainNode(this.context)).connect(this.context.destination);
    return this.#output;
  }

  get remaining() {
    return this.#pushed ? Math.max(this.#pushed.until - (this.#now() ?? this.context.currentTime), 0) : 0;
  }

  weights(ahead = 0) {
    const { names, rest } = this.connection, now = this.#now();
    if (now !== null) this.#timeline.forget(now - 1);
    const shapes = now === null ? rest : this.#timeline.sample(now + ahead, rest);
    return Object.fromEntries(names.shapes.map((name, index) => [name, shapes[index]]));
  }

  push(samples, rate) {
    if (!(samples instanceof Float32Array || samples instanceof Int16Array)) {
      throw new TypeError("push takes mono samples, as a Float32Array or an Int16Array");
    }
    if (!(Number.isInteger(rate) && rate >= 8000 && rate <= 192000)) {
      throw new RangeError("the sample rate must be whole and from 8000 to 192000 Hz");
    }
    this.#wake();
    if (!samples.length) return;
    if (!this.#pushed) this.stop();
    const scale = samples instanceof Int16Array ? 1 / 32768 : 1, floats = new Float32Array(samples);
    for (let at = 0; at < floats.length; at++) floats[at] = Math.max(-1, Math.min(1, scale * floats[at])) || 0;
    (this.#pushed ??= new Pushed(this.connection, this.output, this.#lead)).push(floats, rate);
  }

  end() {
    this.#pushed?.end();
  }

  async play(source, { delay = 0.18 } = {}) {
    this.#wake();
    this.stop();
    if (source instanceof HTMLMediaElement) this.#element = source;
    await this.#tap(source, delay);
  }

  async listen(source) {
    this.#wake();
    this.stop();
    if (!source) {
      const attempt = this.#attempts;
      source = await navigator.mediaDevices.getUserMedia({ audio: true });
      if (attempt !== this.#attempts) return release(source);
      this.#microphone = source;
    }
    await this.#tap(source, null);
  }

  interrupt() {
    this.#element?.pause();
    this.#pushed?.interrupt();
    this.#tapped?.interrupt();
    if (!this.#watching) this.connection.reset();
    this.#rest();
  }

  stop() {
    if (this.#pushed || this.#tapped) this.interrupt();
    this.#tapped?.close();
    elementSources.get(this.#element)?.connect(this.context.destination); // or it would be mute
    release(this.#microphone);
    this.#pushed = this.#tapped = this.#element = this.#microphone = null;
    this.#attempts++;
  }

  close() {
    this.stop();
    this.#rest();
    this.connection.close();
    if (this.#ownsContext && this.#context?.state !== "closed") this.#context?.close();
  }

  #wake() {
    if (this.#watching) throw new Error("a mouth that watches a stream takes no sound");
    if (this.context.state === "suspended") this.context.resume();
  }

  async #tap(source, delay) {
    const { context } = this;
    if (source instanceof HTMLMediaElement) {
      if (!elementSources.has(source)) elementSources.set(source, context.createMediaElementSource(source));
      source = elementSources.get(source);
      source.disconnect();
    } else if (source instanceof MediaStream) {
      source = context.createMediaStreamSource(source);
    }
    this.#tapped = new Tapped(this.connection, source, this.output, delay);
    await this.#tapped.open();
  }

  /** The time on the context's clock of the sound that is being heard, or null if none is. */
  #now() {
    if (this.#watching) return performance.now() / 1000;
    if (this.#context?.state !== "running") return null;
    const { contextTime, performanceTime } = this.#context.getOutputTimestamp();
    const since = (performance.now() - performanceTime) / 1000;
    return since < STALE ? contextTime + since : null;
  }

  #schedule(run, frames) {
    const timeline = this.#timeline, now = this.#now();
    this.#troubled = false;
    if (now !== null) timeline.forget(now - 1);
    if (run.live || run.meta.live) return now === null || timeline.add(now, frames.at(-1).shapes, LIVE_HOLD);
    const [{ time }] = frames;
    // A watched stream has no sound here, so it starts when it comes, and again after a stall.
    if (this.#watching && !(run.start + time >= now && run.cuts === this.#cuts)) {
      run.start = Math.max(now + WATCHING_LEAD, timeline.end) - time;
      run.cuts = this.#cuts;
    }
    for (const frame of frames) timeline.add(run.start + frame.time, frame.shapes);
  }

  #rest() {
    const now = this.#now();
    if (now === null) this.#timeline = new Timeline();
    else this.#timeline.cut(now, this.connection.rest);
    this.#cuts++;
  }

  /** Once for each spell of trouble. */
  #complain(reason) {
    if (!this.#troubled) (this.onerror ?? console.error)(new Error(`stream-inv: ${reason}`));
    this.#troubled = true;
  }
}

function release(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}
