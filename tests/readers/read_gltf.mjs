// Prints what the Khronos validator and three.js make of each binary glTF that is named.
import { readFileSync } from "node:fs";
import { VRMAnimationLoaderPlugin } from "@pixiv/three-vrm-animation";
import validator from "gltf-validator";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const loader = new GLTFLoader()
  .setMeshoptDecoder(MeshoptDecoder)
  .register((parser) => new VRMAnimationLoaderPlugin(parser))
  .register(({ json }) => ({
    name: "without textures, which need a browser",
    beforeRoot: () => void (json.materials = json.materials?.map(() => ({}))),
  }));

async function read(path) {
  const bytes = new Uint8Array(readFileSync(path));
  const { issues } = await validator.validateBytes(bytes, { maxIssues: 0 });
  const faults = issues.messages.filter((m) => m.severity < 2).map((m) => m.code + m.pointer);
  const { scene, animations, userData } = await loader.parseAsync(bytes.buffer, "");
  const vrm = userData.vrmAnimations?.[0];
  const curves = {};
  for (const [name, { values }] of vrm?.expressionTracks.preset ?? []) curves[name] = [...values];
  const tracks = animations.at(-1)?.tracks ?? [];
  for (const track of tracks.filter(({ name }) => name.endsWith(".morphTargetInfluences"))) {
    const mesh = track.name.split(".")[0];
    const targets = Object.entries(scene.getObjectByName(mesh).morphTargetDictionary);
    for (const [name, index] of targets) {
      curves[`${mesh}/${name}`] = [...track.values].filter((_, at) => at % targets.length === index);
    }
  }
  const names = animations.map(({ name }) => name);
  return { faults, animations: names, times: [...(tracks[0]?.times ?? [])], curves };
}

console.log(JSON.stringify(await Promise.all(process.argv.slice(2).map(read))));
