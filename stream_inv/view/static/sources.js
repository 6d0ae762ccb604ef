// The choice of what to watch: a published stream, the microphone, a file, or the demo's clip.

import { element, fetchJson } from "./dom.js";
import { Microphone } from "./microphone.js";
import { Recording } from "./recording.js";
import { Stream } from "./stream.js";
import { Connection } from "/stream-inv/index.js";

// The command's own stream, and whether it is the demo.
const SETUP = await fetchJson("setup.json");
const SAMPLE = SETUP.demo && new File([await (await fetch("sample.flac")).blob()], "The sample");

export class Sources {
  #menu = element("streams");
  #offered;
  streamName = SETUP.stream;

  // `opened` is called with each new source, and again when a file has been read.
  constructor(opened, changed) {
    Object.assign(this, { opened, changed });
    this.#menu.addEventListener("change", () => this.stream(this.#menu.value));
    element("microphone").onclick = () => this.microphone();
    element("sample").onclick = () => this.file(SAMPLE);
    element("sample").hidden = !SAMPLE;
    element("open").onclick = () => element("file").click();
    element("file").onchange = ({ target }) => {
      this.file(target.files[0]);
      target.value = "";
    };
    this.#acceptDrops();
    // It watches no real stream, and is there for the list alone.
    this.lister = Object.assign(new Connection({ watch: "_list", fields: ["speech"] }), { onstreams: () => this.#list() });
  }

  begin() {
    const asked = new URLSearchParams(location.search).get("stream");
    if (SAMPLE && !asked) this.file(SAMPLE);
    else this.stream(asked ?? SETUP.stream, false);
  }

  stream(name, remember = true) {
    if (remember) history.replaceState(null, "", `?${new URLSearchParams({ stream: name })}`);
    this.streamName = name;
    this.#open(new Stream(name, this.changed));
  }

  // Pressed again it stops listening, and keeps what it has heard.
  microphone() {
    if (this.current instanceof Microphone && this.current.canMute) this.current.mute(!this.current.muted);
    else this.#open(new Microphone(this.changed));
  }

  file(file) {
    if (file) this.#open(new Recording(file, () => this.opened(this.current)));
  }

  #open(source) {
    this.current?.close();
    this.current = source;
    this.#list();
    this.opened(source);
  }

  #list() {
    const names = [...new Set([this.streamName, ...this.lister.streams])].sort();
    if (String(names) !== this.#offered) {
      const prompt = Object.assign(new Option("Stream…", ""), { disabled: true });
      this.#menu.replaceChildren(prompt, ...names.map((name) => new Option(`Stream: ${name}`, name)));
    }
    this.#offered = String(names);
    this.#menu.value = this.current instanceof Stream ? this.streamName : "";
    this.#menu.hidden = SETUP.demo;
  }

  #acceptDrops() {
    const hover = (over) => (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", over);
    };
    addEventListener("dragover", hover(true));
    for (const type of ["dragleave", "drop"]) addEventListener(type, hover(false));
    addEventListener("drop", (event) => this.file(event.dataTransfer.files[0]));
  }
}
