// The stretch as a table, and the moment as a picture.

const PAINT = ["display", "fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "stroke-linecap", "vector-effect", "opacity", "font-family", "font-size", "text-anchor", "dominant-baseline"];
const [WIDTH, HEAD_HEIGHT, TRACES_HEIGHT, CAPTION_HEIGHT, SHARPNESS] = [1000, 500, 300, 30, 2];

function download(blob, sourceName, time, ending) {
  const stem = sourceName.replace(/\.\w{2,4}$/, "").slice(0, 80);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: `${stem}-${time.toFixed(2)}s.${ending}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A name that a spreadsheet can take neither for a formula nor for two cells.
const asText = (name) => (/^[\p{L}\w]+$/u.test(name) ? name : `"'${name.replaceAll('"', '""')}"`);

// The columns of `invert`, then the phone and the run.
export function saveTable({ take, source, stretch: [first, length] }) {
  const { channels } = take.speaker;
  const frames = take.frames.slice(Math.max(first, 0), first + length);
  const rows = frames.map(({ time, position, std, speech, phone, run }) => [
    time.toFixed(4), ...[...position, ...std].map((mm) => mm.toFixed(3)), Number(speech), phone, run - frames[0].run + 1,
  ]);
  const header = ["time", ...channels, ...channels.map((name) => `${name}_std`), "speech", "phone", "run"].map(asText);
  download(new Blob([header, ...rows].map((row) => `${row.join(",")}\n`), { type: "text/csv" }), source.name, frames[0].time, "csv");
}

export async function savePicture(player, { side, front, chart }, traces, target, caption) {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [WIDTH, HEAD_HEIGHT + TRACES_HEIGHT + CAPTION_HEIGHT].map((length) => SHARPNESS * length);
  const [pen, { name }, { time }] = [canvas.getContext("2d"), player.source, player.take.frames[player.index]];
  Object.assign(pen, { fillStyle: traces.colours.card }).fillRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(SHARPNESS, 0, 0, SHARPNESS, 0, SHARPNESS * HEAD_HEIGHT);
  traces.paint(pen, [WIDTH, TRACES_HEIGHT], player, target);
  Object.assign(pen, { fillStyle: traces.colours.faint, textAlign: "left" }).fillText(caption, 4, TRACES_HEIGHT + CAPTION_HEIGHT / 2, WIDTH - 8);
  pen.resetTransform();
  const boxes = [[side, 0, 0, 640, 500], [front, 640, 0, 360, 230], [chart, 640, 240, 360, 250]];
  await Promise.all(boxes.map(async ([svg, ...box]) => {
    const [x, y, width, height] = box.map((length) => SHARPNESS * length);
    const [backdrop, image] = [getComputedStyle(svg).backgroundColor, await imageOf(svg, width, height)];
    Object.assign(pen, { fillStyle: backdrop }).fillRect(x, y, width, height);
    pen.drawImage(image, x, y);
  }));
  canvas.toBlob((blob) => download(blob, name, time, "png"));
}

// An image sees no style sheet, so each element of the copy is given its paint.
async function imageOf(svg, width, height) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((original, i) => {
    const style = getComputedStyle(original);
    for (const name of PAINT) copies[i].setAttribute(name, style.getPropertyValue(name));
  });
  for (const [name, value] of Object.entries({ width, height })) copy.setAttribute(name, value);
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}` });
  await image.decode();
  return image;
}
