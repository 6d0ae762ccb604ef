// Puts the page together, and draws it when something has changed.

import { inIpa } from "./anatomy.js";
import { VowelChart } from "./chart.js";
import { element, now, onDemand, setAttributes, setText } from "./dom.js";
import { FrontView } from "./front.js";
import { listenToKeys } from "./keys.js";
import { judgedArticulators } from "./nearness.js";
import { Player } from "./player.js";
import { Practice, lacking, nameOf } from "./practice.js";
import { savePicture, saveTable } from "./save.js";
import { SideView } from "./side.js";
import { Sources } from "./sources.js";
import { RESTING } from "./speaker.js";
import { followTheme } from "./theme.js";
import { Traces } from "./traces.js";
import { Transport } from "./transport.js";

const READABLE = 0.15; // seconds between changes of moving text, and over which verdicts are averaged
const drawings = { side: element("side"), front: element("front"), chart: element("chart") };

let drawn = {}; // what is on the page
let writtenAt = 0;
const changed = onDemand(draw);
function redraw() {
  drawn = {};
  changed();
}

export const player = new Player(element("media"), changed);
const [side, front] = [new SideView(drawings.side), new FrontView(drawings.front)];
const practice = new Practice(changed);
const chart = new VowelChart(drawings.chart, (vowel) => practice.choose(vowel));
const traces = new Traces(element("traces"), redraw);
const transport = new Transport(player, traces);
const sources = new Sources((source) => {
  const short = !source.growing && source.take.frames.length < 10 * source.take.speaker.rate;
  transport.setRepeat(short);
  player.open(source);
  transport.setSpan(short ? 10 : innerWidth < 600 ? 2 : 5);
}, changed);

export function draw() {
  player.tick();
  const { take, index, live, playing, source } = player;
  const [{ speaker }, { target }] = [take, practice];
  const stillness = live ? (source.stillness ?? 1) : 0;
  const next = { source, speaker, target, live, playing, stillness, frame: take.frames[index], stretch: String(player.stretch) };
  const differs = (...keys) => keys.some((key) => !(key in drawn) || next[key] !== drawn[key]);
  const frame = stillness < 1 ? next.frame : undefined;

  if (differs("speaker", "target")) describe(speaker, target);
  if (differs("frame", "stillness")) {
    const tract = frame ? speaker.pose(frame, stillness) : RESTING;
    side.draw(tract, frame && speaker.place(frame).spread);
    front.draw(tract);
    chart.draw(take, frame ? index : -1);
    const phone = frame?.speech ? inIpa(frame.phone) : "";
    setText(element("phone"), phone).parentNode.classList.toggle("absent", !phone);
    document.body.dataset.time = frame?.time.toFixed(2) ?? "";
  }
  if (differs("frame", "stretch", "live", "target")) traces.draw(player, target);
  const moving = playing || (live && stillness < 1);
  const urgent = differs("live", "playing", "target", "source", "speaker") || (!moving && differs("frame", "stillness"));
  if (urgent || now() - writtenAt > READABLE) write(moving, frame);
  drawn = next;
  if (playing || (live && source.moving)) changed();
}

// What depends only on the model and the target.
function describe(speaker, target) {
  const judged = target ? judgedArticulators(target, speaker) : new Set();
  for (const view of [side, front]) {
    view.describe(speaker);
    view.drawGhost(target?.tract, judged);
  }
  chart.drawTarget(target);
  const missing = lacking(speaker);
  setText(element("missing"), `not in this model: ${missing.join(", ")}`).hidden = !missing.length;
  element("ghost-key").hidden = !target;
  element("own-model").hidden = speaker.nominal;
}

function write(moving, frame) {
  const { take: { frames, speaker }, index } = player;
  const recent = frame ? frames.slice(Math.max(index - (moving ? Math.round(READABLE * speaker.rate) : 0), 0), index + 1) : [];
  practice.judge(recent.filter(({ speech }) => speech), speaker);
  element("nearest").toggleAttribute("disabled", !practice.target || !frames.length);
  transport.show();
  traces.drawLabels(player);
  showStatus();
  writtenAt = now();
}

function showStatus() {
  const { source, media } = player;
  const [text, mood] = player.live || !source.growing || source.state[1] === "trouble" ? source.state : [player.playing ? "Replaying" : "Paused", ""];
  setAttributes(setText(element("state"), text), { class: mood });
  const { level_db: level, delay_ms: delay } = source.readings;
  element("level").parentNode.toggleAttribute("hidden", !Number.isFinite(level));
  if (Number.isFinite(level)) setAttributes(element("level"), { value: level.toFixed(0) });
  setText(element("delay"), Number.isFinite(delay) ? `delay ${delay.toFixed(0)} ms` : "");
  const muted = source.canMute ? source.muted : media.muted;
  setText(element("mute"), muted ? "Unmute" : "Mute").toggleAttribute("hidden", !source.canMute && !player.hasSound);
  element("mute").classList.toggle("urgent", Boolean(muted));
  setAttributes(element("microphone"), { "aria-pressed": Boolean(source.listening) });
  media.toggleAttribute("hidden", !media.videoWidth);
}

function caption() {
  const { take: { frames, speaker }, index, source } = player;
  const notes = [
    `${source.name} at ${frames[index].time.toFixed(2)} s.`,
    "Estimated from sound by stream-inv, and drawn on a nominal adult's anatomy.",
    practice.target && `Dashed: ${nameOf(practice.target)}.`,
    lacking(speaker).length && `Not in this model: ${lacking(speaker).join(", ")}.`,
  ];
  return notes.filter(Boolean).join(" ");
}

function showOverlayAddress() {
  const query = new URLSearchParams({ show: element("overlay-part").value, stream: sources.streamName });
  element("overlay-address").value = `${location.origin}/overlay?${query}`;
}

const actions = {
  // The source itself, where that can be muted, or else the sound that is played.
  mute() {
    if (player.source.canMute) player.source.mute(!player.source.muted);
    else player.media.muted = !player.media.muted;
    showStatus();
  },
  keep() {
    practice.keep(player.take.frames[player.index], player.take.speaker, player.source.name);
  },
  forget: () => practice.forget(),
  nearest: () => player.seek(practice.nearest(player.take, player.stretch) ?? player.index),
  table: () => saveTable(player),
  picture: () => savePicture(player, drawings, traces, practice.target, caption()),
  theme: followTheme((dark) => {
    setText(element("theme"), dark ? "Light" : "Dark");
    traces.readTheme();
    redraw();
  }),
  help: () => element("keys").showModal(),
  overlay() {
    showOverlayAddress();
    element("obs").showModal();
  },
  copy() {
    element("overlay-address").select();
    navigator.clipboard?.writeText(element("overlay-address").value);
  },
};
for (const [id, action] of Object.entries(actions)) element(id).onclick = action;
element("overlay-part").onchange = showOverlayAddress;
listenToKeys(transport.keys);
sources.begin();
setInterval(() => document.hidden || showStatus(), 250); // for what changes by nothing arriving
