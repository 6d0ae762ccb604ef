// The shapes that are due at each time on some clock. Where there are none, the mouth goes to rest.

const HOLD = 0.025; // seconds for which a frame stands, if none follows
const FADE = 0.06;

export class Timeline {
  #frames = []; // { at, shapes, hold }, in order

  /** When the last frame is due. */
  get end() {
    return this.#frames.at(-1)?.at ?? -Infinity;
  }

  /** It takes the place of any that are due later. */
  add(at, shapes, hold = HOLD) {
    while (this.end >= at) this.#frames.pop();
    this.#frames.push({ at, shapes, hold });
  }

  forget(before) {
    let passed = 0;
    while (this.#frames[passed + 1]?.at <= before) passed++;
    this.#frames.splice(0, passed);
  }

  /** Drops all that is to come, and goes to rest from the present shapes. */
  cut(now, rest) {
    this.#frames = [{ at: now, shapes: this.sample(now, rest), hold: 0 }];
  }

  sample(now, rest) {
    const following = this.#frames.findIndex(({ at }) => at > now);
    const next = this.#frames[following];
    const last = this.#frames[(next ? following : this.#frames.length) - 1];
    if (!last) return rest;
    const age = now - last.at;
    if (next && next.at - last.at <= HOLD) return mix(last.shapes, next.shapes, age / (next.at - last.at));
    return mix(last.shapes, rest, Math.max((age - last.hold) / FADE, 0));
  }
}

function mix(from, to, share) {
  return share >= 1 ? to : from.map((weight, index) => weight + share * (to[index] - weight));
}
