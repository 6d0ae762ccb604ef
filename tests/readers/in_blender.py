"""Run by Blender: installs the add-on, uses it on a head with teeth, and saves what is keyed."""

import json
import sys

import bpy

addon, program, audio, report = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.preferences.addon_install(filepath=addon)
bpy.ops.preferences.addon_enable(module="stream_inv_lip_sync")
preferences = bpy.context.preferences.addons["stream_inv_lip_sync"].preferences
scene, objects = bpy.context.scene, []
scene.render.fps, scene.render.fps_base = 24, 1.001
for name, keys in {"head": ["JawOpen", "mouthSmile_L", "blink"], "teeth": ["jawOpen"]}.items():
    bpy.ops.mesh.primitive_cube_add()
    objects.append(bpy.context.object)
    objects[-1].name = name
    for key in ("Basis", *keys):
        objects[-1].shape_key_add(name=key)
head, teeth = objects
teeth.parent = head
teeth.select_set(False)
head.select_set(True)
jaw = head.data.shape_keys.key_blocks["JawOpen"]
jaw.value = 1
for frame in (2, 20.5, 500):  # the artist's own keys, before, within and after
    jaw.keyframe_insert("value", frame=frame)


def refusal(**options):
    try:
        bpy.ops.stream_inv.lip_sync(**options)
    except RuntimeError as error:
        return str(error)


scene.frame_set(10)
preferences.program = "no-such-program"
errors = [refusal(filepath=audio)]
preferences.program = program
errors += [refusal(filepath=audio, rig="vrm"), refusal(filepath=audio), refusal(filepath=audio)]
curves = {}
for frame in [2, *range(10, 60), 500]:
    scene.frame_set(frame)
    for each in objects:
        for key in each.data.shape_keys.key_blocks[1:]:
            curves.setdefault(f"{each.name}/{key.name}", []).append(key.value)
scene.frame_set(20, subframe=0.5)
editor = scene.sequence_editor
sounds = [strip.frame_start for strip in getattr(editor, "strips", None) or editor.sequences]
with open(report, "w") as file:
    json.dump({"errors": errors, "curves": curves, "between": jaw.value, "sounds": sounds}, file)
