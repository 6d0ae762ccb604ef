// Taps the sound that passes through an AudioNode.

const loading = new WeakMap(); // each context's worklet

export async function capture(node, onblock) {
  const { context } = node;
  if (!loading.has(context)) {
    loading.set(context, context.audioWorklet.addModule(new URL("./worklet.js", import.meta.url)));
  }
  await loading.get(context);
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const tap = new AudioWorkletNode(context, "stream-inv-capture", options);
  tap.port.onmessage = ({ data }) => onblock(data.samples, data.time);
  node.connect(tap);
  return () => {
    if (!tap.port.onmessage) return;
    tap.port.onmessage = null;
    tap.port.postMessage("stop");
    node.disconnect(tap);
  };
}
