// An audio or video file: decoded by the browser, and inverted whole before it is played.

import { FIELDS, Take, keep } from "./take.js";
import { Connection } from "/stream-inv/index.js";

const RATE = 16000;
const [MOST_MINUTES, MOST_BYTES] = [10, 2 ** 30];
const UNREADABLE = "this browser finds no sound in it that it can play";

export class Recording {
  growing = false;
  readings = {};
  take = new Take();
  #closed = false;
  #connection;

  // `file` is a File. `ready` is called once its take is whole.
  constructor(file, ready) {
    [this.name, this.url] = [file.name, URL.createObjectURL(file)];
    this.state = [`Reading ${this.name}…`, ""];
    this.#decode(file).then((samples) => this.#invert(samples)).then((take) => {
      [this.take, this.state] = [take, [this.name, ""]];
      ready();
    }, (error) => (this.state = [`Cannot open ${this.name}: ${error.message}`, "trouble"]));
  }

  async #decode(file) {
    const refuseIfLong = (seconds) => {
      if (seconds > 60 * MOST_MINUTES && seconds < Infinity) throw new Error(`it is over ${MOST_MINUTES} minutes long`);
    };
    if (file.size > MOST_BYTES) throw new Error("it is over 1 GiB");
    refuseIfLong(await statedDuration(this.url));
    const decoding = new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
    const audio = await decoding.catch(() => Promise.reject(new Error(UNREADABLE)));
    refuseIfLong(audio.duration);
    return toMono(Array.from({ length: audio.numberOfChannels }, (_, channel) => audio.getChannelData(channel)));
  }

  #invert(samples) {
    return new Promise((resolve, reject) => {
      if (this.#closed) return;
      let take;
      const connection = (this.#connection = new Connection({ fields: FIELDS }));
      const fail = (reason) => reject(new Error(reason));
      Object.assign(connection, {
        onframes: ({ meta }, frames) => {
          take ??= new Take(meta, frames[0]);
          for (const frame of frames) take.frames.push(keep(frame, 1, connection.names));
          this.state = [`Reading ${this.name}: ${Math.round((100 * frames.at(-1).time * RATE) / samples.length)}%`, ""];
        },
        onend: (_, reason) => reason === "ended" && (take ? resolve(take) : fail(UNREADABLE)),
        onrefused: fail,
        onclose: () => fail("there is no connection to stream-inv"),
      });
      const run = connection.begin(RATE, { lookahead: 0.25 });
      run.send(samples);
      run.end();
    }).finally(() => this.#connection.close());
  }

  close() {
    this.#closed = true;
    this.#connection?.close();
    URL.revokeObjectURL(this.url);
  }
}

function statedDuration(url) {
  return new Promise((resolve, reject) => {
    const probe = Object.assign(new Audio(), { preload: "metadata", src: url });
    probe.onloadedmetadata = () => resolve(probe.duration);
    probe.onerror = () => reject(new Error(UNREADABLE));
  });
}

// The channels' mean or, if they cancel, the loudest.
function toMono(channels) {
  const power = (samples) => samples.reduce((sum, sample) => sum + sample * sample, 0);
  if (channels.length === 1) return channels[0];
  const mean = channels[0].map((_, i) => channels.reduce((sum, channel) => sum + channel[i], 0) / channels.length);
  const loudest = channels.reduce((best, channel) => (power(channel) > power(best) ? channel : best));
  return power(mean) * 2 * channels.length ** 2 < power(loudest) ? loudest : mean;
}
