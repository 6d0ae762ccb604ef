// Every channel over the last few seconds, in a band of one standard deviation.

const SECONDS = 4;

export class Traces {
  constructor(canvas) {
    this.canvas = canvas;
    this.frames = []; // [time, positions, stds]
  }

  describe({ channels, rest, deviation }) {
    Object.assign(this, { channels, rest, deviation, frames: [] });
  }

  add(frames) {
    const now = frames.at(-1)[0];
    const restarted = frames[0][0] < this.frames.at(-1)?.[0];
    this.frames = [...(restarted ? [] : this.frames), ...frames].filter(([time]) => time > now - SECONDS);
  }

  draw() {
    if (!this.frames.length) return;
    const { clientWidth, clientHeight } = this.canvas;
    this.canvas.width = clientWidth * devicePixelRatio;
    this.canvas.height = clientHeight * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const [width, height] = [clientWidth / 2, clientHeight / Math.ceil(this.channels.length / 2)];
    const [now, latest] = this.frames.at(-1);
    this.channels.forEach((name, channel) => {
      const [left, top] = [(channel % 2) * width, Math.floor(channel / 2) * height];
      const centre = this.rest?.[channel] ?? this.frames[0][1][channel];
      const range = Math.max(7 * (this.deviation?.[channel] ?? 2), 6);
      const trace = (frames, side) => frames.forEach(([time, position, std]) => pen.lineTo(
        left + 8 + (width - 16) * (1 + (time - now) / SECONDS),
        top + height * (0.58 - 0.9 * (position[channel] + side * std[channel] - centre) / range),
      ));
      pen.beginPath();
      trace(this.frames, 1);
      trace(this.frames.toReversed(), -1);
      pen.fillStyle = "#1668a833";
      pen.fill();
      pen.beginPath();
      trace(this.frames, 0);
      pen.strokeStyle = "#1668a8";
      pen.stroke();
      pen.fillStyle = "#5d4a48";
      pen.fillText(`${name.replaceAll("_", " ")}  ${latest[channel].toFixed(1)} mm`, left + 8, top + 12);
    });
  }
}
