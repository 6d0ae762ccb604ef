"""A Blender add-on that keys meshes' shape keys from an audio file.

It runs `stream-inv bake`, so nothing need be installed into Blender's own Python.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

bl_info = {
    "name": "stream-inv Lip Sync",
    "description": "Keys the selected meshes' mouth shapes from an audio file",
    "blender": (3, 4, 0),
    "location": "3D Viewport > Object > Animation > Lip Sync from Audio",
    "category": "Animation",
}


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __name__

    program: StringProperty(
        name="The stream-inv program", default="stream-inv", subtype="FILE_PATH"
    )

    def draw(self, context):
        self.layout.prop(self, "program")


class LipSync(bpy.types.Operator, ImportHelper):
    """Key the mouth shapes of the selected meshes and their children, from the current frame"""

    bl_idname = "stream_inv.lip_sync"
    bl_label = "Lip Sync from Audio"
    bl_options = {"REGISTER", "UNDO"}
    filename_ext, check_extension = "", None

    rig: EnumProperty(
        name="Shapes",
        items=[
            ("auto", "Automatic", "The first of these that the meshes have"),
            ("visemes", "Visemes", "viseme_aa, viseme_PP and the rest"),
            ("vrm", "Five vowels", "A, I, U, E and O"),
            ("arkit", "ARKit", "jawOpen, mouthClose and the rest"),
        ],
    )
    strength: FloatProperty(name="Strength", default=1, min=0, soft_max=2, max=100)
    smooth: FloatProperty(name="Smoothing, ms", min=0, max=200)
    profile: StringProperty(name="Profile", description="A file from stream-inv calibrate")
    add_sound: BoolProperty(name="Add the sound to the scene", default=True)

    @classmethod
    def poll(cls, context):
        cls.poll_message_set("Select a mesh that has shape keys")
        return bool(shape_keys(context))

    def execute(self, context):
        scene, every = context.scene, shape_keys(context)
        keys = [key for each in every for key in each.key_blocks if key != each.reference_key]
        try:
            curves = self.bake(context, {key.name for key in keys})
        except RuntimeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for key in keys:
            if key.name in curves:
                set_keyframes(key, scene.frame_current, curves[key.name])
        if self.add_sound:
            add_sound(scene, bpy.path.abspath(self.filepath))
        self.report({"INFO"}, f"Keyed {len(curves)} shapes")
        return {"FINISHED"}

    def bake(self, context, names):
        named = context.preferences.addons[__name__].preferences.program
        if not (program := shutil.which(bpy.path.abspath(named))):
            raise RuntimeError(f"Cannot find {named}: give its path in the add-on's preferences")
        render = context.scene.render
        command = [program, "bake", f"--fps={render.fps / render.fps_base}"]
        command += [f"--strength={self.strength}", f"--smooth={self.smooth}"]
        command += [f"--target={name}" for name in sorted(names)]
        command += [f"--rig={self.rig}"] * (self.rig != "auto")
        command += [f"--profile={bpy.path.abspath(self.profile)}"] * bool(self.profile)
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "curves.json")
            command += ["-o", output, "--", bpy.path.abspath(self.filepath)]
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
            if result.returncode:
                raise RuntimeError(result.stderr.decode(errors="replace").strip())
            return json.loads(output.read_bytes())["curves"]


def shape_keys(context):
    family = [o for top in context.selected_objects for o in (top, *top.children_recursive)]
    return {o.data.shape_keys for o in family if o.type == "MESH" and o.data.shape_keys}


def set_keyframes(key, first, values):
    """In place of the key's own within those frames. All at once, since each insertion is slow."""
    key.keyframe_insert("value", frame=first)  # which makes the action and the curve
    animation = key.id_data.animation_data
    owner = animation.action
    if not hasattr(owner, "fcurves"):  # from Blender 5 on
        owner = owner.layers[0].strips[0].channelbag(animation.action_slot)
    curve = owner.fcurves.find(key.path_from_id("value"))
    points = curve.keyframe_points
    for index in reversed(range(len(points))):
        if first <= points[index].co.x < first + len(values):
            points.remove(points[index], fast=True)
    kept = len(points)
    points.add(len(values))
    for frame, (point, value) in enumerate(zip(points[kept:], values, strict=True), first):
        point.co, point.interpolation = (frame, value), "LINEAR"
    curve.update()


def add_sound(scene, path):
    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    for strip in (strip for strip in strips if strip.type == "SOUND"):
        if (strip.sound.filepath, strip.frame_start) == (path, scene.frame_current):
            return
    channel = 1 + max((strip.channel for strip in strips), default=0)
    strips.new_sound(Path(path).name, path, channel, scene.frame_current)


def menu(self, context):
    self.layout.operator_context = "INVOKE_DEFAULT"
    self.layout.operator(LipSync.bl_idname)


def register():
    bpy.utils.register_class(Preferences)
    bpy.utils.register_class(LipSync)
    bpy.types.VIEW3D_MT_object_animation.append(menu)


def unregister():
    bpy.types.VIEW3D_MT_object_animation.remove(menu)
    bpy.utils.unregister_class(LipSync)
    bpy.utils.unregister_class(Preferences)
