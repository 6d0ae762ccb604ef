/** Blendshape weights from 0 to 1, by name: `jawOpen`, `viseme_aa`, `A`, and so on. */
export type Weights = Record<string, number>;

export interface Address {
  /** The server's, as in `http://127.0.0.1:8765`. By default, the one that served this module. */
  url?: string | URL;
  /** The text of the server's `--secret` file. */
  secret?: string;
  /** Follow the stream of this name, and send no audio. `live` calls its own `main`. */
  watch?: string;
  /** Publish what is sent under this name, on `serve`. With none, it is private. */
  stream?: string;
}

export interface MouthOptions extends Address {
  /** By default the mouth makes its own, when it is first given sound. */
  context?: AudioContext;
  /** Seconds that pushed audio waits after a silence, for its first frames. Default 0.08. */
  lead?: number;
}

/** Plays sound, and gives the weights that go with what is being heard. One source at a time. */
export class Mouth {
  constructor(options?: MouthOptions);
  readonly connection: Connection;
  readonly context: AudioContext;
  /** All that is played goes through this, to the context's destination. */
  readonly output: GainNode;
  /** Seconds until the pushed audio has all been heard. */
  readonly remaining: number;
  /** Told of a refusal or a lost connection. By default that goes to the console. */
  onerror?: (error: Error) => void;
  /** For now, or `ahead` seconds from now. It is empty until the server has first answered. */
  weights(ahead?: number): Weights;
  /** Plays mono samples after those pushed before. Any length, at any pace. */
  push(samples: Float32Array | Int16Array, rate: number): void;
  /** Says that an utterance is whole. Without it, one ends when its audio runs out. */
  end(): void;
  /** Plays a source `delay` seconds late (default 0.18), which leaves time to look ahead. */
  play(source: HTMLMediaElement | MediaStream | AudioNode, options?: { delay?: number }): Promise<void>;
  /** Follows a source as soon as it can, and does not play it. By default the microphone. */
  listen(source?: MediaStream | AudioNode): Promise<void>;
  /** Silences whatever has not been heard yet, pauses an element, and rests the mouth. */
  interrupt(): void;
  /** Interrupts, and lets go of the source and of the microphone. */
  stop(): void;
  close(): void;
}

export type Field = "shapes" | "position" | "std" | "speech" | "phone" | "sound";

/** It has the fields that the connection asked for. */
export interface Frame {
  /** Seconds after the run's first sample. It jumps where audio was lost. */
  time: number;
  /** In the order of `Connection.names.shapes`. */
  shapes?: Float32Array;
  /** Millimetres, in the order of `Meta.channels`. */
  position?: Float32Array;
  std?: Float32Array;
  speech?: boolean;
  /** The likeliest, as an index into `Connection.names.phones`; -1 if it is not known. */
  phone?: number;
}

export interface Meta {
  channels: string[];
  frame_rate: number;
  sample_rate?: number;
  delay_ms?: number | null;
  nominal?: boolean;
  rest?: number[];
  deviation?: number[];
  can_mute?: boolean;
  /** Whether the audio comes as it is spoken, so that the newest frame is the one to show. */
  live?: boolean;
}

export interface Status {
  state?: string;
  level_db?: number;
  delay_ms?: number | null;
  drops?: number;
}

/** A stretch of a stream, whose time begins at 0. */
export interface Run {
  /** Null until it has started. */
  readonly meta: Meta | null;
  readonly fields: Field[];
}

export interface OwnRun extends Run {
  /** Whether it still takes audio. Once it does not, `send` and `end` do nothing. */
  readonly open: boolean;
  send(samples: Float32Array | Int16Array): void;
  end(): void;
}

/** `failed`: the stream's publisher has vanished. `lost`: our own connection has. */
export type Reason = "ended" | "reset" | "failed" | "refused" | "lost";

/** The WebSocket alone: every frame as soon as it is known, and no sound or clock. It reconnects. */
export class Connection {
  constructor(options?: Address & { fields?: Field[] });
  readonly connected: boolean;
  readonly names: { shapes: string[]; phones: string[] };
  /** The shapes at rest. */
  readonly rest: number[];
  /** The names that can be watched. Only a connection that watches is told them. */
  readonly streams: string[];
  onopen?: () => void;
  onclose?: () => void;
  onstreams?: (names: string[]) => void;
  onstart?: (run: Run) => void;
  onframes?: (run: Run, frames: Frame[]) => void;
  onsound?: (run: Run, sound: { time: number; rate: number; samples: Float32Array }) => void;
  onstatus?: (status: Status) => void;
  onend?: (run: Run, reason: Reason) => void;
  /** The watched stream was interrupted: drop the frames that have not been shown. */
  onreset?: () => void;
  onrefused?: (reason: string) => void;
  /** Ends the last run, and begins one. `lookahead` is in seconds, up to 0.25. */
  begin(rate: number, options?: { lookahead?: number }): OwnRun;
  /** Drops every run, and all the audio that is waiting. */
  reset(): void;
  /** Mutes the watched stream, if its meta has `can_mute`. */
  mute(muted: boolean): void;
  close(): void;
}

/** Gives a node's sound as mono blocks of 20 ms, until the function that it returns is called. */
export function capture(
  node: AudioNode,
  onblock: (samples: Float32Array, contextTime: number) => void,
): Promise<() => void>;
