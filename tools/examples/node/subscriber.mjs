// Prints how far the lips are apart. Run `npm install` here, then `node subscriber.mjs [ENDPOINT]`.

import { decode } from "@msgpack/msgpack";
import { Subscriber } from "zeromq";

const socket = new Subscriber();
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:5555");
socket.subscribe("meta.main ", "end.main ", "frame.main ");

let channels;
for await (const [message] of socket) {
  const space = message.indexOf(" ");
  const topic = message.toString("ascii", 0, space);
  const body = decode(message.subarray(space + 1));
  if (topic === "meta.main") channels = body.channels;
  else if (topic === "end.main") break;
  else if (channels) {
    const at = (name) => body.position[channels.indexOf(name)];
    console.log(`${(body.time_us / 1e6).toFixed(2)} s  ${(at("upper_lip_y") - at("lower_lip_y")).toFixed(1)} mm`);
  }
}
socket.close();
