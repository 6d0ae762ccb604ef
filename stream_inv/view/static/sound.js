// Plays the demo's clip in step with the frames.

const MOST_DRIFT = 0.08; // seconds

export class Sound {
  constructor(button) {
    this.button = button;
    button.onclick = () => { button.hidden = true; };
    // From a blob, because the player can only seek in what it holds whole.
    fetch("clip").then((response) => response.blob()).then((blob) => {
      this.audio = Object.assign(new Audio(URL.createObjectURL(blob)), { id: "clip" });
      document.body.append(this.audio);
    });
  }

  follow(time) {
    const { audio, button } = this;
    if (!audio || !button.hidden || audio.seeking || !(time < audio.duration - 0.2)) return;
    const ahead = audio.currentTime - time;
    if (audio.paused || Math.abs(ahead) > 4 * MOST_DRIFT) audio.currentTime = time;
    else audio.playbackRate = Math.abs(ahead) < MOST_DRIFT / 4 ? 1 : 1 - Math.sign(ahead) * MOST_DRIFT;
    // Browsers may refuse to play before a click.
    if (audio.paused) audio.play().catch(() => { button.hidden = false; });
  }
}
