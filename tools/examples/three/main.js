// A talking head. See docs/web.md for how to run it.

import { Mouth } from "stream-inv";
import { Stage } from "./stage.js";

const find = (selector) => document.querySelector(selector);
const query = Object.fromEntries(new URLSearchParams(location.search));
const mouth = new Mouth({ url: query.server ?? "http://127.0.0.1:8765", watch: query.watch });
const stage = new Stage(find("canvas"));

const report = (error) => { find("output").textContent = error?.message ?? ""; };
const attempt = (action) => (event) => action(event).then(() => report(), report);
mouth.onerror = report;

find("#avatar").onchange = attempt(async ({ target: { files: [file] } }) => {
  await stage.load(await file.arrayBuffer());
  find("canvas").ariaLabel = file.name;
});
find("#microphone").onclick = attempt(() => mouth.listen());
find("#interrupt").onclick = () => mouth.stop();

// A file stands in for a speech synthesiser: all its audio comes at once.
find("#speech").onchange = attempt(async ({ target }) => {
  const speech = await mouth.context.decodeAudioData(await target.files[0].arrayBuffer());
  mouth.push(speech.getChannelData(0), speech.sampleRate);
  mouth.end();
  target.value = "";
});

requestAnimationFrame(function draw() {
  stage.show(mouth.weights());
  requestAnimationFrame(draw);
});
