// The controls of time: pause, step, scrub, speed, span and repeat.

import { clamp } from "./curves.js";
import { element, setAttributes, setText } from "./dom.js";

export class Transport {
  constructor(player, traces) {
    this.player = player;
    const step = (frames) => () => player.seek(player.index + frames);
    const turn = (menu, by) => () => {
      menu.selectedIndex = clamp(menu.selectedIndex + by, 0, menu.length - 1);
      menu.onchange();
    };
    const [speed, span, scrubber] = ["speed", "span", "scrubber"].map(element);
    element("play").onclick = () => player.toggle();
    element("back").onclick = step(-1);
    element("forward").onclick = step(1);
    element("live").onclick = () => player.goLive();
    element("repeat").onclick = () => this.setRepeat(!player.repeat);
    speed.onchange = () => (player.speed = Number(speed.value));
    span.onchange = () => player.setSpan(Number(span.value));
    scrubber.oninput = () => player.seek(scrubber.valueAsNumber);
    traces.box.onpointerdown = traces.box.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      traces.box.setPointerCapture(event.pointerId);
      const [first, length] = player.stretch;
      player.seek(Math.round(first + (length - 1) * clamp(traces.shareAt(event.clientX))));
    };
    this.keys = {
      "Shift+ArrowLeft": step(-10), "Shift+ArrowRight": step(10), Home: step(-Infinity), End: step(Infinity),
      "[": turn(speed, -1), "]": turn(speed, 1), "+": turn(span, -1), "=": turn(span, -1), "-": turn(span, 1),
    };
  }

  setRepeat(repeat) {
    this.player.repeat = repeat;
    setAttributes(element("repeat"), { "aria-pressed": repeat });
  }

  setSpan(seconds) {
    element("span").value = seconds;
    this.player.setSpan(seconds);
  }

  show() {
    const { take: { frames }, index, live, playing, source } = this.player;
    const time = frames.length ? `${frames[index].time.toFixed(live ? 0 : 2)} s` : "";
    setText(element("play"), live || playing ? "Pause" : "Play");
    setText(element("time"), time);
    const last = Math.max(frames.length - 1, 0);
    setAttributes(element("scrubber"), { max: last, "aria-valuetext": live ? "live" : time }).value = index;
    for (const control of document.querySelectorAll(".needs-frames")) control.toggleAttribute("disabled", !frames.length);
    element("live").toggleAttribute("hidden", !source.growing);
    element("live").toggleAttribute("disabled", live);
  }
}
