// The playhead: at the newest frame of a live source, or anywhere in a take that stands still.

import { clamp } from "./curves.js";
import { now } from "./dom.js";
import { wave } from "./wave.js";

export class Player {
  speed = 1;
  span = 5; // seconds: the stretch that is shown, repeated and saved
  repeat = false;
  playing = false;
  #held; // the take under review; none while live
  #position = 0; // in frames
  #first = 0;
  #tickedAt = 0;
  #ownUrl;

  // `media` plays the sound, and is the clock wherever there is any.
  constructor(media, changed) {
    this.media = media;
    this.changed = changed;
    media.onloadedmetadata = changed;
    media.ontimeupdate = media.onended = () => this.tick(); // a hidden tab draws nothing, but must still repeat
  }

  open(source) {
    [this.source, this.media.muted] = [source, false];
    this.goLive();
    if (source.growing || !source.take.frames.length) return;
    this.#hold(source.take, source.url, 0, 0);
    this.play();
  }

  get live() {
    return !this.#held;
  }

  get take() {
    return this.#held ?? this.source.take;
  }

  get index() {
    return this.live ? this.take.frames.length - 1 : Math.round(this.#position);
  }

  // The stretch, as its first frame and its length. A live one begins before the take does, at first.
  get stretch() {
    const { frames, speaker } = this.take;
    const length = Math.round(Math.min(this.span * speaker.rate, (!this.source.growing && frames.length) || Infinity));
    const latest = frames.length - length;
    return [this.live ? latest : clamp(this.#first, Math.min(latest, 0), latest), length];
  }

  get hasSound() {
    return this.media.hasAttribute("src");
  }

  goLive() {
    [this.#held, this.playing] = [undefined, false];
    this.media.removeAttribute("src");
    this.media.load();
    URL.revokeObjectURL(this.#ownUrl);
    this.changed();
  }

  // A live source goes on behind a copy, so nothing slips away while it is studied.
  pause() {
    if (this.live && this.take.frames.length) {
      const take = this.take.frozen();
      this.#ownUrl = take.sounds.length ? URL.createObjectURL(wave(take)) : undefined;
      this.#hold(take, this.#ownUrl, this.index, this.stretch[0]);
    }
    this.playing = false;
    this.media.pause();
    this.changed();
  }

  #hold(take, url, position, first) {
    [this.#held, this.#position, this.#first] = [take, position, first];
    if (url) this.media.src = url;
  }

  play() {
    if (this.live) return;
    const [first, length] = this.stretch;
    this.#moveTo(this.index >= (this.repeat ? first + length : this.take.frames.length) - 1 ? first : this.index);
    [this.playing, this.#tickedAt] = [true, now()];
    if (this.hasSound) this.#sound();
    this.changed();
  }

  #sound() {
    this.media.play().catch((error) => {
      if (error.name === "AbortError") return;
      // Before the first click a browser may allow only silent playing.
      if (error.name === "NotAllowedError" && !this.media.muted) {
        this.media.muted = true;
        this.#sound();
      } else this.pause();
    });
  }

  toggle() {
    if (this.live || this.playing) this.pause();
    else this.play();
  }

  // Pauses on a frame, and brings it into the stretch.
  seek(index) {
    this.pause();
    if (this.live) return;
    this.#moveTo(index);
    this.#reveal();
  }

  setSpan(seconds) {
    const [first, length] = this.stretch;
    const share = (this.index - first) / length;
    this.span = seconds;
    this.#first = Math.round(this.index - share * this.stretch[1]);
    this.#reveal();
    this.changed();
  }

  #moveTo(index) {
    this.#position = clamp(index, 0, this.take.frames.length - 1);
    if (this.hasSound) this.media.currentTime = this.#position / this.take.speaker.rate;
  }

  #reveal() {
    const [first, length] = this.stretch;
    this.#first = clamp(first, this.index - length + 1, this.index);
  }

  // Brings the playhead up to the present.
  tick() {
    this.source.advance?.();
    if (!this.playing) return;
    const [{ frames, speaker }, [first, length], { media }] = [this.take, this.stretch, this];
    if (media.playbackRate !== this.speed) media.playbackRate = this.speed;
    const position = this.hasSound ? media.currentTime * speaker.rate : this.#position + (now() - this.#tickedAt) * this.speed * speaker.rate;
    const last = (this.repeat ? first + length : frames.length) - 1;
    [this.#position, this.#tickedAt] = [media.ended ? last : Math.min(position, last), now()];
    if (this.#position < last) this.#first = this.index < first + length ? first : this.index;
    else if (this.repeat) this.play();
    else this.seek(last);
  }
}
