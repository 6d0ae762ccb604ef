// A take's sound as a WAV file, in which frame k sounds k frames from the start.

export function toPcm(samples) {
  const pcm = new Int16Array(samples.length);
  for (let at = 0; at < pcm.length; at++) pcm[at] = Math.max(-32768, Math.min(Math.round(32768 * samples[at]), 32767));
  return pcm;
}

export function wave(take) {
  const { frames, sounds, speaker } = take;
  const { rate } = sounds.at(-1);
  const pcm = new Int16Array(Math.round((frames.length / speaker.rate) * rate));
  const starts = [...frames.keys()].filter((index) => !take.continues(index));
  starts.forEach((start, i) => {
    const { run, time } = frames[start];
    const [from, to] = [start, starts[i + 1] ?? frames.length].map((index) => Math.round((index / speaker.rate) * rate));
    for (const sound of sounds.filter((each) => each.run === run)) {
      const [offset, step] = [from + Math.round((sound.time - time) * rate), sound.rate / rate];
      const end = Math.min(to, offset + sound.samples.length / step);
      for (let at = Math.max(from, offset); at < end; at++) pcm[at] = sound.samples[Math.floor((at - offset) * step)];
    }
  });
  const sizes = (...values) => Uint32Array.from(values);
  const [monoPcm, twoBytesOf16Bits] = [Uint16Array.of(1, 1), Uint16Array.of(2, 16)];
  const format = [sizes(16), monoPcm, sizes(rate, 2 * rate), twoBytesOf16Bits];
  return new Blob(["RIFF", sizes(36 + pcm.byteLength), "WAVEfmt ", ...format, "data", sizes(pcm.byteLength), pcm], { type: "audio/wav" });
}
