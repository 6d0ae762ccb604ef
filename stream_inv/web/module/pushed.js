// Pushed PCM: it is played, and sent with as much look-ahead as the audio in hand allows.

import { Speaker } from "./speaker.js";

const LOOKAHEAD = 0.1; // seconds
const PLENTY = 0.25; // with so much in hand, it is a burst, and can afford the look-ahead
const GATHERING_MS = 20; // for a burst's pieces to come
const ANSWER = 0.06; // for the frames that the look-ahead holds back to come, once asked for

export class Pushed {
  #connection; #context; #speaker; #lead; #timer;
  #take = null; // unbroken audio at one rate: { rate, start, held, hurried, run, lookahead }
  #ranOut = false; // the last take was ended for want of audio

  constructor(connection, output, lead) {
    [this.#connection, this.#context, this.#lead] = [connection, output.context, lead];
    this.#speaker = new Speaker(output);
  }

  get until() {
    return this.#speaker.until;
  }

  push(samples, rate) {
    const joined = this.#speaker.playing, earlier = this.#take;
    if (earlier && (!joined || earlier.rate !== rate || earlier.run?.open === false)) this.end();
    const start = this.#speaker.play(samples, rate, this.#lead);
    if (!this.#take) {
      // Audio that comes only just in time would be cut into a run for each piece.
      this.#take = { rate, start, held: [], hurried: joined && this.#ranOut };
      this.#timer = setTimeout(() => this.#begin(), GATHERING_MS);
    }
    const take = this.#take;
    if (take.run) return take.run.send(samples);
    take.held.push(samples);
    if (this.until - take.start >= PLENTY) this.#begin();
  }

  end() {
    if (this.#take && !this.#take.run) this.#begin();
    this.#take?.run.end();
    this.#drop();
  }

  interrupt() {
    this.#speaker.stop();
    this.#drop();
  }

  #drop() {
    clearTimeout(this.#timer);
    [this.#take, this.#ranOut] = [null, false];
  }

  #begin() {
    const take = this.#take;
    take.lookahead = !take.hurried && this.until - take.start >= PLENTY ? LOOKAHEAD : 0;
    take.run = Object.assign(this.#connection.begin(take.rate, take), { start: take.start });
    for (const samples of take.held.splice(0)) take.run.send(samples);
    this.#awaitStall();
  }

  /** Ending the run brings its last frames, so that must be done before they are due. */
  #awaitStall() {
    clearTimeout(this.#timer);
    const { lookahead } = this.#take;
    const left = this.until - this.#context.currentTime - (lookahead && lookahead + ANSWER);
    if (left > 0) {
      this.#timer = setTimeout(() => this.#awaitStall(), Math.max(1000 * left, 5));
    } else {
      this.end();
      this.#ranOut = true;
    }
  }
}
