// On the audio thread: gathers its input into blocks, each with the time of its first sample.

const BLOCK = Math.round(0.02 * sampleRate);

class Capture extends AudioWorkletProcessor {
  #samples = new Float32Array(BLOCK);
  #filled = 0;
  #running = true;

  constructor() {
    super();
    this.port.onmessage = () => { this.#running = false; };
  }

  process([[input]]) {
    const length = input?.length ?? 128; // an input that has stopped has no channel
    for (let at = 0; at < length; at++) {
      this.#samples[this.#filled++] = input ? input[at] : 0;
      if (this.#filled === BLOCK) {
        this.port.postMessage({ samples: this.#samples, time: (currentFrame + at + 1 - BLOCK) / sampleRate });
        this.#filled = 0;
      }
    }
    return this.#running;
  }
}

registerProcessor("stream-inv-capture", Capture);
