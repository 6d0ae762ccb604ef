// Holds frames that come early, as a synthesiser's do, until each one's own time. Times are in seconds.

const WATCH = 0.5; // how long frames must come at the pace of speech for their source to count as live
const DRIFT = 0.005; // what two clocks may drift apart in that time
const MOST_AHEAD = 600;

export class Pacer {
  waiting = []; // { frame, due }
  #last;
  #advance = 0; // how much sooner than `due` every frame is shown
  #slip = 0; // how far the stream has been put back by frames that came late
  #watch;

  add(frame, now) {
    const [last, clock] = [this.#last, now + this.#advance];
    const sameRun = last?.frame.run === frame.run;
    const onTime = sameRun ? last.due + frame.time - last.frame.time : (last?.due ?? -Infinity) + 0.01;
    const due = Math.max(onTime, clock);
    if (sameRun) this.#slip += due - onTime;
    else [this.#slip, this.#watch] = [frame.time > 0.1 ? Infinity : 0, null]; // joined late, its start is unknown
    this.waiting.push((this.#last = { frame, due }));
    this.#advance += Math.max(0, due - clock - MOST_AHEAD);
    this.#catchUp(frame.time, due - clock, now);
  }

  // The frames whose time has come.
  release(now) {
    const count = this.waiting.findIndex(({ due }) => due > now + this.#advance);
    return this.waiting.splice(0, count < 0 ? Infinity : count).map(({ frame }) => frame);
  }

  clear() {
    [this.waiting, this.#last] = [[], undefined];
  }

  // After a hiccup a live source's frames all wait, by as long as the hiccup lasted. That is given back.
  #catchUp(time, lead, now) {
    const watch = (this.#watch ??= { since: now, time, lead });
    watch.lead = Math.min(watch.lead, lead);
    if (now - watch.since < WATCH) return;
    if (Math.abs((time - watch.time) / (now - watch.since) - 1) < 0.2) {
      const gain = Math.min(watch.lead, this.#slip + DRIFT);
      this.#advance += gain;
      this.#slip = Math.max(0, this.#slip - gain);
    }
    this.#watch = null;
  }
}
