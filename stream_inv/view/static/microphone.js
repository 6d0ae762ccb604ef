// The browser's microphone. Its sound goes to stream-inv over a socket of its own, and to nobody else.

import { Live } from "./live.js";
import { capture } from "/stream-inv/index.js";

// These would gate and pump the very sounds that a learner holds.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REFUSALS = {
  NotAllowedError: "The microphone is blocked. Allow it in the address bar, then choose it again",
  NotFoundError: "There is no microphone",
};

export class Microphone extends Live {
  name = "microphone";
  muted = false;
  #level;
  #context = new AudioContext();
  #problem;
  #track;
  #run;
  #sent = 0;
  #begun = 0;

  constructor(changed) {
    super({}, changed, false);
    this.connection.onrefused = (reason) => (this.#problem = reason);
    this.#open().catch((error) => (this.#problem = REFUSALS[error.name] ?? `The microphone did not open: ${error.message}`));
  }

  async #open() {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    [this.#track] = stream.getAudioTracks();
    if (this.#context.state === "closed") return this.#track.stop();
    this.#track.onended = () => (this.#problem = "The microphone is gone. Choose it again");
    await capture(this.#context.createMediaStreamSource(stream), (samples) => this.#send(samples));
  }

  opened() {
    [this.#run, this.#begun] = [null, this.runs];
  }

  #send(samples) {
    if (!this.connection.connected || this.muted || this.#problem) return;
    const rate = this.#context.sampleRate;
    if (!this.#run) [this.#run, this.#sent, this.#begun] = [this.connection.begin(rate), 0, this.#begun + 1];
    this.hear(this.#begun, this.#sent / rate, rate, samples);
    this.#sent += samples.length;
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    this.#level = 10 * Math.log10(power + 1e-12);
    this.#run.send(samples);
  }

  get canMute() {
    return Boolean(this.#track) && !this.#problem;
  }

  get listening() {
    return this.canMute && !this.muted;
  }

  get readings() {
    return this.listening && !this.trouble ? { level_db: this.#level } : {};
  }

  mute(muted) {
    this.#run?.end();
    this.#track.enabled = !muted;
    [this.muted, this.#run] = [muted, null];
  }

  get state() {
    if (this.#problem) return [this.#problem, "trouble"];
    if (this.trouble) return this.trouble;
    if (!this.#track) return ["Waiting for the microphone. Allow it, if you are asked", ""];
    return this.muted ? ["Muted", ""] : ["Listening", "good"];
  }

  close() {
    super.close();
    this.#track?.stop();
    this.#context.close();
  }
}
