// One WebSocket to stream-inv, which either watches a stream or sends audio. It reconnects.

const FIRST_RETRY_MS = 250, LONGEST_RETRY_MS = 2000;
const POLICY_VIOLATION = 1008; // the server will never take this address's options
const HEADER_BYTES = 12;
// Well within what the server takes: in a message, waiting to be inverted, and as runs in a queue.
const MOST_SAMPLES = 32768, MOST_SECONDS = 15, MOST_RUNS = 16;

export class Connection {
  connected = false;
  names = { shapes: [], phones: [] };
  rest = [];
  streams = [];

  #address; #socket; #retry; #retryMs = FIRST_RETRY_MS; #closed = false;
  #runs = new Map(); // ours that have not ended, by id
  #nextId = 0;
  #outbox = []; // [run, text or samples]
  #receiving = null; // the run that frames belong to

  constructor({ url = import.meta.url, watch, stream, secret, fields = ["shapes"] } = {}) {
    const base = new URL(url, globalThis.location?.href);
    // Either the server's own address, or that of a file of this module as it serves them.
    base.pathname = base.pathname.replace(/(\/stream-inv\/\w+\.js|\/socket|\/)?$/, "/socket");
    base.protocol = base.protocol.replace("http", "ws");
    const query = Object.entries({ watch, stream, secret, fields }).filter(([, value]) => value != null);
    this.#address = `${base.protocol}//${base.host}${base.pathname}?${new URLSearchParams(query)}`;
    this.#connect();
  }

  begin(rate, { lookahead = 0 } = {}) {
    const run = { id: this.#nextId++, rate, open: !this.#closed, meta: null, fields: [], waiting: 0 };
    const post = (message) => {
      if (run.open) this.#outbox.push([run, message]);
      this.#pump();
    };
    run.send = (samples) => {
      for (let at = 0; at < samples.length; at += MOST_SAMPLES) {
        post(toInt16(samples.subarray(at, at + MOST_SAMPLES)));
      }
    };
    run.end = () => {
      post({ type: "end" });
      run.open = false;
    };
    for (const earlier of this.#runs.values()) earlier.open = false; // the start ends it
    this.#runs.set(run.id, run);
    post({ type: "start", id: run.id, rate, lookahead_ms: Math.round(1000 * lookahead) });
    return run;
  }

  reset() {
    this.#endAll("reset");
    this.#send({ type: "reset" });
  }

  mute(muted) {
    this.#send({ type: "mute", muted: Boolean(muted) });
  }

  close() {
    this.#closed = true;
    this.connected = false;
    clearTimeout(this.#retry);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#endAll("lost");
  }

  #connect() {
    this.#socket = Object.assign(new WebSocket(this.#address), {
      binaryType: "arraybuffer",
      onmessage: ({ data }) => (typeof data === "string" ? this.#obey(JSON.parse(data)) : this.#unpack(data)),
      onclose: ({ code }) => {
        this.connected = false;
        this.streams = [];
        if (code !== POLICY_VIOLATION) this.#retry = setTimeout(() => this.#connect(), this.#retryMs);
        this.#retryMs = Math.min(2 * this.#retryMs, LONGEST_RETRY_MS);
        this.#endAll("lost");
        this.onclose?.();
      },
    });
  }

  #send(message) {
    if (this.connected) this.#socket.send(message instanceof Int16Array ? message : JSON.stringify(message));
  }

  #pump() {
    while (this.connected && this.#outbox.length) {
      const [run, message] = this.#outbox[0];
      const sent = [...this.#runs.values()].filter(({ id }) => id <= run.id);
      if (sent.length > MOST_RUNS || sent.reduce((sum, { waiting }) => sum + waiting, 0) > MOST_SECONDS) return;
      this.#outbox.shift();
      if (message instanceof Int16Array) run.waiting += message.length / run.rate;
      this.#send(message);
    }
  }

  #obey(message) {
    const run = "id" in message ? this.#runs.get(message.id) : this.#receiving;
    switch (message.type) {
      case "hello":
        Object.assign(this, { connected: true, rest: message.rest });
        this.names = { shapes: message.shapes, phones: message.phones };
        this.#retryMs = FIRST_RETRY_MS;
        this.onopen?.();
        break;
      case "start":
        this.#receiving = "id" in message ? run : {};
        if (!this.#receiving) break; // it has been reset
        Object.assign(this.#receiving, { meta: message.meta, fields: Object.keys(message.fields) });
        this.#receiving.widths = Object.entries(message.fields);
        this.onstart?.(this.#receiving);
        break;
      case "taken":
        if (run) run.waiting -= message.seconds;
        break;
      case "end":
        if (run) this.#end(run, message.reason);
        break;
      case "refused":
        if (run && "id" in message) this.#end(run, "refused");
        this.onrefused?.(message.reason);
        break;
      case "streams":
        this.streams = message.names;
        this.onstreams?.(message.names);
        break;
      case "status":
        this.onstatus?.(message);
        break;
      case "reset":
        this.onreset?.();
    }
    this.#pump();
  }

  #unpack(buffer) {
    const run = this.#receiving;
    if (!run) return;
    const header = new DataView(buffer), values = new Float32Array(buffer, HEADER_BYTES);
    const time = header.getFloat64(0, true), rate = header.getUint32(8, true);
    if (rate) return this.onsound?.(run, { time, rate, samples: values });
    const frames = [];
    for (let at = 0; at < values.length; ) {
      const frame = { time: time + frames.length / run.meta.frame_rate };
      for (const [name, width] of run.widths) {
        if (name === "speech") frame.speech = values[at] > 0;
        else frame[name] = name === "phone" ? values[at] : values.subarray(at, at + width);
        at += width;
      }
      frames.push(frame);
    }
    this.onframes?.(run, frames);
  }

  #end(run, reason) {
    run.open = false;
    this.#runs.delete(run.id);
    this.#outbox = this.#outbox.filter(([owner]) => owner !== run);
    if (this.#receiving === run) this.#receiving = null;
    this.onend?.(run, reason);
  }

  #endAll(reason) {
    for (const run of new Set([this.#receiving, ...this.#runs.values()])) if (run) this.#end(run, reason);
  }
}

function toInt16(samples) {
  if (samples instanceof Int16Array) return samples.slice();
  const whole = new Int16Array(samples.length);
  for (let at = 0; at < whole.length; at++) {
    whole[at] = Math.max(-32768, Math.min(32767, Math.round(32768 * samples[at])));
  }
  return whole;
}
