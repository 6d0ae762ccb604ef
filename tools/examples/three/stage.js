// Draws a head, and sets its morph targets from the weights.

import * as THREE from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

export class Stage {
  #renderer; #model; #targets; #shown;
  #scene = new THREE.Scene();
  #camera = new THREE.PerspectiveCamera(20, 1, 0.05, 10);

  constructor(canvas) {
    this.#renderer = new THREE.WebGLRenderer({ canvas, alpha: true, antialias: true });
    const sun = new THREE.DirectionalLight("white", 1.6);
    sun.position.set(0.5, 1, 2);
    this.#scene.add(sun, new THREE.HemisphereLight("white", "gray", 1.6));
    this.#present(plainHead());
    new ResizeObserver(() => {
      this.#renderer.setSize(devicePixelRatio * canvas.clientWidth, devicePixelRatio * canvas.clientHeight, false);
      this.#camera.aspect = canvas.clientWidth / canvas.clientHeight;
      this.#camera.updateProjectionMatrix();
      this.#shown = null;
    }).observe(canvas);
  }

  async load(glb) {
    const loading = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).parseAsync(glb, "");
    const { scene } = await loading.catch((cause) => {
      throw new Error("this file cannot be read as a .glb avatar", { cause });
    });
    this.#present(scene);
  }

  show(weights) {
    const shown = this.#targets.map(([name]) => weights[name]).join();
    if (shown === this.#shown) return; // a still face need not be drawn again
    this.#shown = shown;
    for (const [name, mesh, index] of this.#targets) mesh.morphTargetInfluences[index] = weights[name] ?? 0;
    this.#renderer.render(this.#scene, this.#camera);
  }

  #present(model) {
    const all = [];
    model.traverse((mesh) => {
      mesh.frustumCulled = false; // a skinned mesh's bounds may be far from where it is drawn
      for (const [name, index] of Object.entries(mesh.morphTargetDictionary ?? {})) all.push([name, mesh, index]);
    });
    // ARKit's shapes and the visemes each make a whole mouth. Both at once would move it twice.
    const visemes = all.filter(([name]) => name.startsWith("viseme_"));
    const targets = visemes.length ? visemes : all.filter(([name]) => /^(jaw|mouth|tongue)/.test(name));
    if (!targets.length) throw new Error("this avatar has neither ARKit's morph targets nor visemes");
    this.#model?.removeFromParent();
    [this.#model, this.#targets, this.#shown] = [model, targets, null];
    this.#scene.add(model);
    const head = (model.getObjectByName("Head") ?? targets[0][1]).getWorldPosition(new THREE.Vector3());
    this.#camera.position.copy(head).add(new THREE.Vector3(0, 0.06, 1));
  }
}

/** Until an avatar is chosen: a ball, with a mouth that has a few of ARKit's shapes. */
function plainHead() {
  const part = (geometry, color, ...position) => {
    const mesh = new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ color }));
    mesh.position.set(...position);
    return mesh;
  };
  const lips = new THREE.CircleGeometry(0.03, 32).scale(1, 0.05, 1);
  const moved = (name, geometry) => Object.assign(geometry.attributes.position, { name });
  lips.morphAttributes.position = [
    moved("jawOpen", lips.clone().scale(1, 17, 1).translate(0, -0.01, 0)),
    moved("mouthClose", lips.clone().scale(1, -15, 1).translate(0, 0.01, 0)),
    moved("mouthPucker", lips.clone().scale(0.45, 4, 1)),
    moved("mouthStretchLeft", lips.clone().scale(1.3, 3, 1)),
  ];
  return Object.assign(new THREE.Group(), { name: "Head" }).add(
    part(new THREE.SphereGeometry(0.12, 48, 24), "#e8b88f", 0, 0.06, 0),
    part(lips, "#5a1a1a", 0, 0.015, 0.12),
    ...[-0.04, 0.04].map((x) => part(new THREE.SphereGeometry(0.011), "#222", x, 0.09, 0.108)),
  );
}
