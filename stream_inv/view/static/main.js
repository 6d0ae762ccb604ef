// Keeps the newest state that the server has sent, and draws it at the display's rate.

import { updateFront } from "./front.js";
import { SideView } from "./side.js";
import { Sound } from "./sound.js";
import { Traces } from "./traces.js";

const element = (id) => document.getElementById(id);
const traces = new Traces(element("traces"));
const newest = {};
let side, sound, connected = false, lastFrameAt = -Infinity, changed = false;

function connect() {
  const events = new EventSource("events");
  events.onerror = () => {
    connected = false;
    events.close();
    setTimeout(connect, 500);
  };
  events.onmessage = ({ data }) => {
    const update = JSON.parse(data);
    Object.assign(newest, update);
    connected = changed = true;
    if (update.clip) sound ??= new Sound(element("sound"));
    if (update.anatomy) side = new SideView(update.anatomy);
    if (update.meta) traces.describe(update.meta);
    if (update.frames) {
      lastFrameAt = performance.now();
      traces.add(update.frames);
      sound?.follow(update.frames.at(-1)[0]);
    }
  };
}

function describe(flowing) {
  if (!connected) return ["no connection to stream-inv: retrying", "trouble"];
  if (!flowing && newest.ended) return ["the stream has ended", ""];
  if (newest.status?.state === "lost") return ["the microphone is gone: waiting for it", "trouble"];
  if (!flowing) return ["no stream: start stream-inv live", "trouble"];
  if (newest.status?.state === "silent") return ["digital silence: is the microphone muted?", "trouble"];
  return newest.speech ? ["speech", "speech"] : ["no speech", ""];
}

function render() {
  requestAnimationFrame(render);
  const flowing = performance.now() - lastFrameAt < 1000;
  const [text, mood] = describe(flowing);
  if (element("state").textContent !== text) Object.assign(element("state"), { textContent: text, className: mood });
  if (!changed || !side) return;
  changed = false;
  side.update(flowing ? newest.tract : newest.anatomy.rest, newest.meta?.channels ?? []);
  updateFront(flowing ? newest.shapes : null);
  traces.draw();
  const delay = newest.status?.delay_ms ?? newest.meta?.delay_ms;
  element("delay").textContent = flowing && Number.isFinite(delay) ? `${delay.toFixed(0)} ms` : "–";
  element("level").value = (flowing && newest.status?.level_db) || -70;
  document.body.dataset.time = flowing ? newest.frames.at(-1)[0] : "";
}

connect();
render();
