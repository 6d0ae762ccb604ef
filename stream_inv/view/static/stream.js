// A stream that stream-inv publishes, followed by its name.

import { now } from "./dom.js";
import { Live } from "./live.js";
import { recall, remember } from "./memory.js";
import { FIELDS } from "./take.js";

const FRESH = 1; // seconds for which a status or a frame still speaks for the present
const STATES = {
  lost: ["The microphone is gone. Waiting for it…", "trouble"],
  silent: ["Digital silence. Is the microphone muted?", "trouble"],
};

// The secret for live's sound comes in the address. It leaves the address bar, which a streamer may show.
function secret() {
  if (location.hash) {
    remember("secret", location.hash.slice(1));
    history.replaceState(null, "", location.pathname + location.search);
  }
  return recall("secret", "");
}

export class Stream extends Live {
  #status;
  #refusal;
  #statusAt = -Infinity;
  #ending; // why the last run ended; null during one

  constructor(name, changed, { sound = true } = {}) {
    super({ watch: name, secret: secret(), fields: sound ? [...FIELDS, "sound"] : FIELDS }, changed, true);
    this.name = name;
    Object.assign(this.connection, {
      onsound: (_, { time, rate, samples }) => this.hear(this.runs, time, rate, samples),
      onstatus: (status) => ([this.#status, this.#statusAt] = [status, now()]),
      onend: (_, reason) => this.#end(reason),
      onreset: () => this.pacer.clear(),
      onrefused: (reason) => (this.#refusal = reason),
    });
  }

  start(run) {
    super.start(run);
    [this.#ending, this.canMute] = [null, Boolean(run.meta.can_mute)];
  }

  #end(reason) {
    if (reason === "reset") this.pacer.clear();
    [this.#ending, this.#statusAt, this.canMute] = [reason === "lost" ? undefined : reason, -Infinity, false];
  }

  // Only what the publisher has just measured: a server measures nothing.
  get readings() {
    return now() - this.#statusAt < FRESH ? this.#status : {};
  }

  get muted() {
    return this.readings.state === "muted";
  }

  mute(muted) {
    this.connection.mute(muted);
  }

  get state() {
    if (this.#refusal && !this.connection.connected) return [this.#refusal, "trouble"];
    if (this.trouble && this.#ending !== "ended") return this.trouble; // live leaves when its input ends
    if (this.muted) return ["Muted", ""];
    if (Object.hasOwn(STATES, this.readings.state)) return STATES[this.readings.state];
    if (this.moving || (!this.#ending && now() - this.shownAt < FRESH)) return ["Live", "good"];
    if (this.#ending === "failed") return ["The stream was cut off", "trouble"];
    if (this.#ending) return [`The stream has ended${this.trouble ? ", and stream-inv has stopped" : ""}`, ""];
    if (this.#ending === null) return ["Waiting for sound", ""];
    const others = this.connection.streams.filter((name) => name !== this.name);
    if (!others.length) return [`Waiting for “${this.name}”: nothing is being published`, ""];
    return [`No stream is called “${this.name}”. Choose from ${others.slice(0, 3).join(", ")}${others.length > 3 ? "…" : ""}`, "warning"];
  }
}
