// The stretch as traces: the likely phone, a row for each articulator, and a time axis.

import { AT, articulatorOf, inIpa, inWords } from "./anatomy.js";

const [PHONES_HEIGHT, AXIS_HEIGHT, SCALE_WIDTH, NARROW_GUTTER] = [24, 20, 18, 98];
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30]; // seconds
const font = (size) => `${size}px system-ui, sans-serif`;

export class Traces {
  #size = [0, 0];

  constructor(canvas, changed) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    new ResizeObserver(([{ contentRect: { width, height } }]) => {
      this.#size = [width, height];
      changed();
    }).observe(canvas);
  }

  readTheme() {
    const style = getComputedStyle(this.canvas);
    const names = ["card", "ink", "faint", "rule", "stripe", "up", "forward", "target"];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }

  // How far through the stretch a point of the screen is.
  shareAt(clientX) {
    const [left, width] = plotOf(this.#size[0]);
    return (clientX - this.canvas.getBoundingClientRect().left - left) / width;
  }

  draw(player, target) {
    const [width, height] = this.#size.map((length) => Math.round(length * devicePixelRatio));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.paint(this.pen, this.#size, player, target);
  }

  paint(pen, [fullWidth, height], { take, index, live, stretch: [first, length] }, target) {
    const [left, width] = plotOf(fullWidth);
    const x = (at) => left + (width * (at - first)) / Math.max(length - 1, 1);
    const plot = { pen, colours: this.colours, take, left, width, height, x, from: Math.max(first, 0), to: first + length, length };
    Object.assign(pen, { fillStyle: this.colours.card, textBaseline: "middle", lineJoin: "bevel" });
    pen.fillRect(0, 0, fullWidth + 1, height + 1);
    paintRows(plot, take.frames[index], take.speaker.nominal && target);
    paintPhones(plot);
    paintAxis(plot);
    pen.fillStyle = this.colours.ink;
    if (!live) pen.fillRect(x(index) - 1, 0, 2, height - AXIS_HEIGHT);
  }
}

function plotOf(fullWidth) {
  const left = fullWidth < 600 ? NARROW_GUTTER : 216;
  return [left, fullWidth - left - SCALE_WIDTH];
}

function write({ pen }, text, x, y, fillStyle, textAlign = "left") {
  Object.assign(pen, { fillStyle, textAlign }).fillText(text, x, y);
}

function paintRows(plot, frame, target) {
  const { pen, colours, left, width, height, take: { speaker } } = plot;
  const rows = [...speaker.articulators];
  const rowHeight = (height - PHONES_HEIGHT - AXIS_HEIGHT) / rows.length;
  const perMm = rowHeight / (5 * Math.max(...speaker.deviation)); // one scale for all
  const stacked = left === NARROW_GUTTER;
  pen.font = font(12);
  rows.forEach((name, row) => {
    const middle = PHONES_HEIGHT + (row + 0.5) * rowHeight;
    pen.fillStyle = colours.stripe;
    if (row % 2 === 0) pen.fillRect(0, middle - rowHeight / 2, left + width, rowHeight);
    write(plot, inWords(name), 4, middle - 7 * stacked, colours.ink);
  });
  speaker.channels.forEach((name, channel) => {
    const middle = PHONES_HEIGHT + (rows.indexOf(articulatorOf(name)) + 0.5) * rowHeight;
    const y = (value) => middle - perMm * (value - speaker.rest[channel]);
    const forward = name.endsWith("_x");
    const colour = forward ? colours.forward : colours.up;
    paintChannel(plot, channel, y, colour, !forward);
    if (frame) write(plot, frame.position[channel].toFixed(1), left - (forward ? 8 : 62), middle + 7 * stacked, colour, "right");
    if (target && !forward && !target.free.includes(name)) {
      pen.fillStyle = colours.target;
      for (let at = 0; at < width - 5; at += 9) pen.fillRect(left + at, Math.round(y(target.tract[AT[name]])), 5, 1);
    }
  });
  paintScale(plot, perMm);
}

// With a band of one standard deviation, if `banded`. Frames are thinned to about one in two pixels.
function paintChannel({ pen, take, width, x, from, to, length }, channel, y, colour, banded) {
  const stride = Math.ceil((2 * length) / width);
  const start = from + stride - 1 - ((from + take.dropped + stride - 1) % stride); // the same frames as it scrolls
  const count = Math.ceil((to - start) / stride);
  const trace = (side, backwards) => {
    for (let step = 0; step < count; step++) {
      const at = start + stride * (backwards ? count - 1 - step : step);
      const { position, std } = take.frames[at];
      pen.lineTo(x(at), y(position[channel] + side * std[channel]));
    }
  };
  if (banded) {
    pen.beginPath();
    trace(1);
    trace(-1, true);
    Object.assign(pen, { fillStyle: `${colour}30` }).fill();
  }
  pen.beginPath();
  trace(0);
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1 }).stroke();
}

function paintScale(plot, perMm) {
  const { pen, colours, left, width } = plot;
  const mm = [1, 2, 5, 10, 20, 50].find((each) => each * perMm >= 12) ?? 100;
  pen.fillStyle = colours.faint;
  pen.fillRect(left + width + 9, PHONES_HEIGHT + 4, 2, mm * perMm);
  pen.save();
  pen.translate(left + width + 10, PHONES_HEIGHT + 10 + mm * perMm);
  pen.rotate(Math.PI / 2);
  write(plot, `${mm} mm`, 0, 0, colours.faint);
  pen.restore();
  if (left === NARROW_GUTTER) return;
  write(plot, "mm up", left - 62, PHONES_HEIGHT / 2, colours.up, "right");
  write(plot, "forward", left - 8, PHONES_HEIGHT / 2, colours.forward, "right");
}

function paintPhones(plot) {
  const { pen, colours, take: { frames }, x, from, to } = plot;
  if (!frames.at(-1)?.phone) return;
  write(plot, "likely phone", 4, PHONES_HEIGHT / 2, colours.ink);
  pen.font = font(14);
  const heard = (at) => (frames[at].speech ? inIpa(frames[at].phone) : "");
  for (let start = from, end = from; start < to; start = end) {
    const symbol = heard(start);
    while (end < to && heard(end) === symbol) end++;
    const room = x(Math.min(end, to - 1)) - x(start);
    if (!symbol || room < 2) continue;
    pen.fillStyle = colours.rule;
    pen.fillRect(x(start), 2, room - 1, PHONES_HEIGHT - 4);
    if (room > 7 * symbol.length) write(plot, symbol, x(start) + room / 2, PHONES_HEIGHT / 2, colours.ink, "center");
  }
}

// The stream's own time. A line across all rows marks a gap, or a new run.
function paintAxis(plot) {
  const { pen, colours, take, width, height, x, from, to, length } = plot;
  const tick = TICKS.find((seconds) => (seconds * take.speaker.rate * width) / length > 56) ?? 60;
  const passed = (at) => Math.floor(take.frames[at].time / tick + 1e-6);
  let free = -Infinity;
  pen.font = font(12);
  for (let at = from; at < to; at++) {
    const continues = take.continues(at);
    pen.fillStyle = colours.faint;
    if (at && !continues) pen.fillRect(x(at), 0, 1, height - AXIS_HEIGHT);
    if ((continues ? passed(at) === passed(at - 1) : take.frames[at].time > 0) || x(at) < free) continue;
    pen.fillRect(x(at), height - AXIS_HEIGHT, 1, 4);
    write(plot, `${(passed(at) * tick).toFixed(tick < 1 ? 1 : 0)} s`, x(at), height - 8, colours.faint, "center");
    free = x(at) + 44;
  }
}
