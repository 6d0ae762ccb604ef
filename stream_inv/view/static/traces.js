// The stretch as traces: the likely phone, a row for each articulator, and a time axis.

import { AT, articulatorOf, inIpa, inWords } from "./anatomy.js";

const [PHONES_HEIGHT, AXIS_HEIGHT, SCALE_WIDTH, NARROW_GUTTER] = [24, 20, 18, 98];
const AHEAD = 0.12; // seconds by which a live plot trails, so that it has something to slide into view
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30]; // seconds
const font = (size) => `${size}px system-ui, sans-serif`;

// Painting is dear, so between paintings the plot only slides, and the playhead moves over it.
export class Traces {
  #size = [0, 0];
  #painted = {};
  #labelled;

  constructor(box, changed) {
    this.box = box;
    [this.labels, this.window, this.playhead] = box.children;
    this.plot = this.window.firstElementChild;
    new ResizeObserver(([{ contentRect: { width, height } }]) => {
      [this.#size, this.#painted, this.#labelled] = [[width, height], {}, null];
      const [left, plotWidth] = plotOf(width);
      Object.assign(this.window.style, { left: `${left}px`, width: `${plotWidth}px` });
      changed();
    }).observe(box);
  }

  readTheme() {
    const style = getComputedStyle(this.box);
    const names = ["card", "ink", "faint", "rule", "stripe", "up", "forward", "target"];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    [this.#painted, this.#labelled] = [{}, null];
  }

  // How far through the stretch a point of the screen is.
  shareAt(clientX) {
    const [left, width] = plotOf(this.#size[0]);
    return (clientX - this.box.getBoundingClientRect().left - left) / width;
  }

  draw({ take, index, live, stretch: [first, length] }, target) {
    const ahead = live ? Math.ceil(AHEAD * take.speaker.rate) : 0;
    const plot = layOut(this.#size, this.colours, take, first - ahead, length, ahead);
    const perFrame = plot.x(1) - plot.x(0);
    const [was, is] = [this.#painted, { take, target, length, live, start: take.dropped + first }];
    if (["take", "target", "length", "live"].some((key) => was[key] !== is[key]) || is.start < was.start || is.start > was.start + ahead) {
      const pen = penOf(this.plot, plot.width + ahead * perFrame, plot.height);
      pen.translate(-plot.left, 0);
      paintPlot({ ...plot, pen }, target);
      this.#painted = is;
    }
    const shift = (pixels) => `translateX(${Math.round(pixels * devicePixelRatio) / devicePixelRatio}px)`;
    this.plot.style.transform = shift((this.#painted.start - is.start) * perFrame);
    this.playhead.toggleAttribute("hidden", live);
    if (!live) this.playhead.style.transform = shift(plot.x(index));
  }

  drawLabels({ take, index }) {
    if (this.#labelled === (take.frames[index] ?? take)) return;
    this.#labelled = take.frames[index] ?? take;
    paintLabels({ ...layOut(this.#size, this.colours, take), pen: penOf(this.labels, ...this.#size) }, take.frames[index]);
  }

  // All of it, with another canvas's pen.
  paint(pen, size, { take, index, stretch }, target) {
    const plot = { ...layOut(size, this.colours, take, ...stretch), pen };
    paintLabels(plot, take.frames[index]);
    paintPlot(plot, target);
    Object.assign(pen, { fillStyle: this.colours.ink }).fillRect(plot.x(index) - 1, 0, 2, plot.height - AXIS_HEIGHT);
  }
}

// An empty canvas of this size in CSS pixels.
function penOf(canvas, ...size) {
  const [width, height] = size.map((length) => Math.max(Math.round(length * devicePixelRatio), 1));
  if (canvas.width !== width || canvas.height !== height) {
    Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${width / devicePixelRatio}px`, height: `${height / devicePixelRatio}px` });
  }
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function plotOf(fullWidth) {
  const left = fullWidth < 600 ? NARROW_GUTTER : 216;
  return [left, Math.max(fullWidth - left - SCALE_WIDTH, 1)];
}

// Where everything goes, for `length` frames from `first` across the plot, and `ahead` more beyond its edge.
function layOut([fullWidth, height], colours, take, first, length, ahead = 0) {
  const [left, width] = plotOf(fullWidth);
  const rows = [...take.speaker.articulators];
  const rowHeight = (height - PHONES_HEIGHT - AXIS_HEIGHT) / rows.length;
  return {
    colours, take, left, width, height, length, rows, rowHeight,
    from: Math.max(first, 0),
    to: first + length + ahead,
    perMm: rowHeight / (5 * Math.max(...take.speaker.deviation)), // one scale for all
    x: (at) => left + (width * (at - first)) / Math.max(length - 1, 1),
    middleOf: (channel) => PHONES_HEIGHT + (rows.indexOf(articulatorOf(channel)) + 0.5) * rowHeight,
  };
}

function write({ pen }, text, x, y, fillStyle, textAlign = "left") {
  Object.assign(pen, { fillStyle, textAlign, textBaseline: "middle" }).fillText(text, x, y);
}

function paintLabels(plot, frame) {
  const { pen, colours, left, width, rows, rowHeight, middleOf, take: { speaker } } = plot;
  const offset = left === NARROW_GUTTER ? 7 : 0; // the values then go under the name
  pen.font = font(12);
  rows.forEach((name, row) => {
    pen.fillStyle = colours.stripe;
    if (row % 2 === 0) pen.fillRect(0, middleOf(name) - rowHeight / 2, left + width, rowHeight);
    write(plot, inWords(name), 4, middleOf(name) - offset, colours.ink);
  });
  frame?.position.forEach((mm, channel) => {
    const name = speaker.channels[channel];
    const [x, colour] = name.endsWith("_x") ? [left - 8, colours.forward] : [left - 62, colours.up];
    write(plot, mm.toFixed(1), x, middleOf(name) + offset, colour, "right");
  });
  if (frame?.phone) write(plot, "likely phone", 4, PHONES_HEIGHT / 2, colours.ink);
  paintScale(plot);
}

function paintPlot(plot, target) {
  const { pen, colours, left, x, to, perMm, middleOf, take: { speaker } } = plot;
  pen.lineJoin = "bevel";
  speaker.channels.forEach((name, channel) => {
    const middle = middleOf(name);
    const y = (value) => middle - perMm * (value - speaker.rest[channel]);
    const forward = name.endsWith("_x");
    paintChannel(plot, channel, y, forward ? colours.forward : colours.up, !forward);
    if (target && speaker.nominal && !forward && !target.free.includes(name)) {
      Object.assign(pen, { fillStyle: `${colours.target}b0` }).fillRect(left, Math.round(y(target.tract[AT[name]])), x(to - 1) - left, 1);
    }
  });
  paintPhones(plot);
  paintAxis(plot);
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

function paintScale(plot) {
  const { pen, colours, left, width, perMm } = plot;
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
  const { pen, colours, take, left, width, height, x, from, to, length } = plot;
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
    write(plot, `${(passed(at) * tick).toFixed(tick < 1 ? 1 : 0)} s`, x(at), height - 8, colours.faint, x(at) < left + 16 ? "left" : "center");
    free = x(at) + 44;
  }
}
