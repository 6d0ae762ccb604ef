// Brings pushed audio to the context's rate. A browser would resample each piece on its own, and
// click at the joins.

const TAPS = 32, PHASES = 512; // a windowed sinc, which delays the sound by half its taps

export class Resampler {
  #from; #to; #filters = new Float32Array(TAPS * PHASES);
  #history = new Float32Array(TAPS - 1);
  #position = 0; // of the next output in the next input, in 1 / #to of a sample

  constructor(from, to) {
    [this.#from, this.#to] = [from, to];
    const cutoff = 0.92 * Math.min(1, to / from);
    for (let phase = 0; phase < PHASES; phase++) {
      for (let tap = 0; tap < TAPS; tap++) {
        const x = Math.PI * (tap + 1 - TAPS / 2 - (phase + 0.5) / PHASES);
        const window = 0.42 + 0.5 * Math.cos((2 * x) / TAPS) + 0.08 * Math.cos((4 * x) / TAPS);
        this.#filters[phase * TAPS + tap] = (window * Math.sin(cutoff * x)) / x;
      }
    }
  }

  push(samples) {
    const from = this.#from, to = this.#to, filters = this.#filters;
    if (from === to) return samples;
    const input = new Float32Array(TAPS - 1 + samples.length);
    input.set(this.#history);
    input.set(samples, TAPS - 1);
    const output = new Float32Array(Math.max(Math.ceil((samples.length * to - this.#position) / from), 0));
    for (let at = 0; at < output.length; at++) {
      const position = this.#position + at * from, first = Math.floor(position / to);
      const filter = TAPS * Math.floor(((position - first * to) * PHASES) / to);
      let sum = 0;
      for (let tap = 0; tap < TAPS; tap++) sum += filters[filter + tap] * input[first + tap];
      output[at] = sum;
    }
    this.#position += output.length * from - samples.length * to;
    this.#history = input.slice(samples.length);
    return output;
  }
}
