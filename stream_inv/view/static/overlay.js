// The mouth or the profile alone, for OBS: /overlay?show=mouth|profile&stream=NAME.

import { element, fetchJson, onDemand } from "./dom.js";
import { FrontView } from "./front.js";
import { SideView } from "./side.js";
import { RESTING } from "./speaker.js";
import { Stream } from "./stream.js";

const query = new URLSearchParams(location.search);
const profile = query.get("show") === "profile";
element(profile ? "front" : "side").remove();
const view = profile ? new SideView(element("side"), false) : new FrontView(element("front"));

const name = query.get("stream") ?? (await fetchJson("setup.json")).stream;
const changed = onDemand(() => {
  stream.advance();
  const { take: { frames, speaker }, stillness, moving } = stream;
  view.draw(stillness < 1 ? speaker.pose(frames.at(-1), stillness) : RESTING);
  document.body.classList.toggle("speaking", stillness < 1 && frames.at(-1).speech);
  if (moving) changed();
});
const stream = new Stream(name, changed, { sound: false });
changed();
