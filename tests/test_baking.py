"""Baked files, as readers that we did not write see them."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pylivelinkface import FaceBlendShape

from stream_inv import Blendshapes, InputError, Inverter
from stream_inv.animation.baked import cues
from stream_inv.animation.baked.avatar import Avatar
from stream_inv.animation.baked.clip import Clip
from stream_inv.animation.baked.curves import live_link_csv
from stream_inv.animation.baked.targets import match_targets
from stream_inv.animation.vocabulary import NAMES, REST, VRM1
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.cli.parser import build_parser

from .avatars import small_avatar
from .conftest import DATA, ROOT, needs, needs_data, posix_only, refusal, run
from .test_builtin_model import tokens
from .test_shapes import made_up, parting

READERS = ROOT / "tests/readers"
needs_readers = needs((READERS / "node_modules").exists(), "npm install in tests/readers")
RATES = st.sampled_from([1, 8, 12, 23.976, 24, 25, 29.97, 30, 60, 100, 240]) | st.floats(1, 300)
SOUNDS = st.lists(st.tuples(st.sampled_from("SIL P AA IY UW F S L".split()), st.integers(1, 20)))


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STREAM_INV_CACHE", str(tmp_path / "cache"))
    return tmp_path


def bake(*arguments):
    """In this process, which saves a start."""
    options = build_parser(["bake"]).parse_args(["bake", *map(str, arguments)])
    assert options.run(options) == 0


def expected(audio, name, times):
    frames = Inverter(lag_ms="full").invert(read_audio(audio))
    return np.interp(times, frames.time, Blendshapes()(frames)[:, NAMES.index(name)])


def assert_follows(curve, audio, name, fps):
    """But for the few frames that were moved onto a closure, and the last."""
    error = np.abs(curve - expected(audio, name, np.arange(len(curve)) / fps))
    assert np.mean(error < 1e-3) > 0.75 and np.max(curve) > 0.1 and curve[-1] == 0


def clip_of(sounds):
    phones = ["SIL"] + [phone for phone, frames in sounds for _ in range(frames)] + ["SIL"] * 9
    weights = Blendshapes()(made_up(phones, jaw_y=-3, lower_lip_y=-5))
    return Clip("a.wav", (len(phones) - 1) / 100, 100, weights)


def cue_rows(content):
    assert re.fullmatch(rb"(\d+\.\d\d\t[A-HX]\n)+", content)
    times, drawings = zip(
        *(line.split("\t") for line in content.decode().splitlines()), strict=True
    )
    return np.array(times, float), np.array(drawings)


def read_gltf(*paths):
    return json.loads(subprocess.check_output(["node", READERS / "read_gltf.mjs", *paths]))


@given(SOUNDS, RATES)
def test_no_closure_falls_between_two_frames(sounds, fps):
    clip = clip_of(sounds)
    baked, (times, drawings) = clip.at(fps), cue_rows(cues.tsv(clip.at(fps)))
    assert baked.times[-1] >= clip.duration - 1e-6 > baked.times[-2] and all(
        baked.weights[-1] == REST
    )
    pressed = clip.curves("viseme_PP")[:, 0] > 0.9
    for time in clip.times[pressed & (clip.times < clip.duration - 0.04 - 1.5 / fps)]:
        start, stop = (  # the closure that this frame is in
            edge(clip.times[~pressed & (side * (clip.times - time) > 0)])
            for edge, side in ((np.max, -1), (np.min, 1))
        )
        near = (baked.times > start - 0.5 / fps) & (baked.times < stop + 0.5 / fps)
        assert parting(baked.weights[near]).min() < 0.05
        assert baked.curves("viseme_PP")[near].max() > 0.85
        shown = (times[:-1] < stop + 0.5 / fps) & (times[1:] > start - 0.5 / fps)
        assert "A" in drawings[:-1][shown]


@given(SOUNDS, RATES)
def test_cues_last_40_ms_and_start_on_frames(sounds, fps):
    clip = clip_of(sounds).at(fps)
    times, drawings = cue_rows(cues.tsv(clip))
    assert times[0] == 0 and (times[-1], drawings[-1]) == (pytest.approx(clip.duration), "X")
    assert np.diff(times).min() > 0.0399 and (drawings[1:-1] != drawings[:-2]).all()
    assert (np.ceil(times[:-1] * fps - 1e-3) / fps - times[:-1]).max() < 0.0101


def test_each_sound_has_rhubarbs_drawing():
    sounds = {"M": "A", "IY": "B", "EH": "C", "AO": "E", "UW": "F", "F": "G", "L": "H", "S": "B"}
    _, drawings = cue_rows(cues.tsv(clip_of([(phone, 15) for phone in sounds]).at(100)))
    assert "".join(drawings).strip("X") == "".join(sounds.values())
    wide = Blendshapes()(made_up(["AA"] * 20, lower_lip_y=-9))
    assert cue_rows(cues.tsv(Clip("", 0.19, 100, wide)))[1][0] == "D"


def test_cues_of_real_speech(desk):
    run("bake", DEMO_CLIP, "-o", "a.tsv")
    bake(DEMO_CLIP, "-o", "a.json", "--format", "rhubarb")
    times, drawings = cue_rows((desk / "a.tsv").read_bytes())
    document = json.loads((desk / "a.json").read_bytes())
    listed = [(cue["start"], cue["end"], cue["value"]) for cue in document["mouthCues"]]
    assert listed == list(zip(times, times[1:], drawings, strict=False))
    assert document["metadata"]["duration"] == pytest.approx(
        soundfile.info(DEMO_CLIP).duration, 0.01
    )
    shown = drawings[np.searchsorted(times, np.arange(0.005, times[-1], 0.01)) - 1]
    assert np.mean(["A" in shown[span] for span in tokens("p b m")]) >= 0.85
    assert len(set(drawings)) >= 6 and drawings[0] == "X"


@pytest.mark.parametrize("fps", [23.976, 120])
def test_curves_follow_the_shapes(desk, fps):
    bake(DEMO_CLIP, "-o", "a.json", "--fps", fps)
    document = json.loads((desk / "a.json").read_bytes())
    assert document["fps"] == fps
    assert {len(curve) for curve in document["curves"].values()} == {document["frames"]}
    for name in ("jawOpen", "A", "viseme_SS"):
        assert_follows(np.array(document["curves"][name]), DEMO_CLIP, name, fps)


def test_live_links_table_has_the_apps_columns(desk):
    bake(DEMO_CLIP, "-o", "a.csv")
    rows = list(csv.DictReader((desk / "a.csv").read_text().splitlines()))
    assert list(rows[0]) == ["Timecode", "BlendShapeCount", *(each.name for each in FaceBlendShape)]
    assert [rows[n]["Timecode"] for n in (0, 59, 61)] == [
        f"00:00:{time}.000" for time in ("00:00", "00:59", "01:01")
    ]
    for name in ("jawOpen", "mouthPucker", "mouthUpperUpRight"):
        curve = np.array([float(row[name[0].upper() + name[1:]]) for row in rows])
        assert_follows(curve, DEMO_CLIP, name, 60)


@given(SOUNDS, RATES)
def test_unreal_would_read_timecodes_as_sixtieths(sounds, fps):
    clip = clip_of(sounds).at(fps)
    rows = b"".join(live_link_csv(clip)).decode().splitlines()[1:]
    fields = np.array([row.partition(",")[0].split(":") for row in rows], float)
    times = fields @ [3600, 60, 1, 1 / 60]
    assert 31 <= fields[:, 3].max() < 60 and (np.diff(times) > 0).all()
    np.testing.assert_allclose(times[: len(clip.times)], clip.times, atol=1e-4)


@needs_readers
def test_three_vrm_reads_a_valid_vrm_animation():
    bake(DEMO_CLIP, "-o", "a.vrma", "--fps", 30)
    (read,) = read_gltf("a.vrma")
    assert read["faults"] == [] and set(read["curves"]) == set(VRM1)
    np.testing.assert_allclose(np.diff(read["times"]), 1 / 30, atol=1e-5)
    for preset, name in VRM1.items():
        assert_follows(np.array(read["curves"][preset]), DEMO_CLIP, name, 30)


@needs_readers
def test_an_avatar_gains_one_rigs_animation_and_loses_nothing(desk):
    face, teeth = ["blink", "viseme_aa", "jawOpen", "viseme_PP"], ["tongue", "jawOpen", "viseme_aa"]
    avatar = small_avatar(desk / "in.glb", face=face, teeth=teeth, hair=["wind"])
    bake(DEMO_CLIP, "--avatar", avatar, "-o", "a.glb")
    bake(DEMO_CLIP, "--avatar", avatar, "-o", "b.glb", "--rig", "arkit")
    driven = ({"viseme_aa", "viseme_PP"}, {"jawOpen"})
    for read, names in zip(read_gltf("a.glb", "b.glb"), driven, strict=True):
        assert read["faults"] == [] and read["animations"] == ["idle", "demo"]
        assert len(read["curves"]) == len(face + teeth)
        for key, curve in read["curves"].items():
            if (name := key.partition("/")[2]) in names:
                assert_follows(np.array(curve), DEMO_CLIP, name, 60)
            else:
                assert set(curve) == {0.25 * (name in ("blink", "tongue"))}
    assert json.dumps("Zoë").encode() in (desk / "a.glb").read_bytes()


@needs_data
@needs_readers
def test_real_heads_stay_as_valid_as_they_were(short_clip):
    for head in DATA.glob("avatars/*.glb"):
        bake(short_clip, "--avatar", head, "-o", head.name)
        before, after = read_gltf(head, head.name)
        assert after["faults"] == before["faults"]
        moved = {key: np.array(curve) for key, curve in after["curves"].items() if any(curve)}
        assert moved and all("/viseme_" in key for key in moved)
        assert_follows(
            next(moved[key] for key in moved if "_SS" in key), short_clip, "viseme_SS", 60
        )


def test_targets_are_known_as_exporters_name_them():
    arkit = {"blendShape1.JawOpen": "jawOpen", "mouthSmile_L": "mouthSmileLeft"}
    arkit |= {"Mouth_Stretch.R": "mouthStretchRight"}
    vrm = {"Face.M_F00_000_00_Fcl_MTH_A": "A", "い": "I", "ou": "U", "e": "E", "o": "O"}
    visemes = {"vrc.v_aa": "viseme_aa", "vrc.v_oh": "viseme_O", "viseme_pp": "viseme_PP"}
    names = [*arkit, *vrm, *visemes, "Fcl_MTH_Angry", "eyeBlinkLeft", "viseme_sil", "jawOpen.001"]
    assert [match_targets(names, rig) for rig in ("arkit", "vrm", None)] == [arkit, vrm, visemes]
    with pytest.raises(InputError, match="named like viseme_aa, or A and O, or jawOpen"):
        match_targets("ABCDEFGHX")


@given(data=st.data())
def test_a_damaged_avatar_is_refused_or_read(tmp_path_factory, data):
    path = small_avatar(tmp_path_factory.getbasetemp() / "damaged.glb", face=["A", "O"])
    content = bytearray(path.read_bytes())
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(InputError, match="damaged.glb: it"):
        Avatar.load(path)
    for _ in range(20):
        changed = content.copy()
        changed[data.draw(st.integers(0, len(content) - 1))] = data.draw(
            st.sampled_from(b'09x"[{-')
        )
        path.write_bytes(changed)
        with suppress(InputError):
            Avatar.load(path)


@pytest.mark.parametrize("kind", ["tsv", "json", "rhubarb", "vrma", "glb", "csv"])
def test_it_replaces_only_its_own_results(desk, short_clip, kind):
    avatar = small_avatar(desk / "in.glb", face=["A", "O"])
    arguments = [short_clip, "-o", "out", "--format", kind, *["--avatar", avatar] * (kind == "glb")]
    bake(*arguments)
    bake(*arguments, "--fps", 12)
    own = (desk / "out").read_bytes()
    theirs = {
        "tsv": own.replace(b"\tX", b"\tH"),  # as an animator has corrected it
        "csv": own.replace(b"00:00:00:00.000", b"14:02:11:31.250"),  # as a phone recorded it
    }.get(kind, own.replace(b"stream-inv bake", b"another program"))
    (desk / "out").write_bytes(theirs)
    with pytest.raises(InputError, match="not a result that bake can make again"):
        bake(*arguments, "--fps", 12)
    assert (desk / "out").read_bytes() == theirs
    bake(*arguments, "--fps", 12, "--force")
    assert (desk / "out").read_bytes() == own


def test_many_files_in_several_processes(desk, short_clip):
    (desk / "lines/act 1").mkdir(parents=True)
    for name in ("act 1/a.wav", "b.wav"):
        shutil.copy(short_clip, desk / "lines" / name)
    soundfile.write(desk / "lines/tiny.wav", np.zeros(50), 16_000)
    avatar = small_avatar(desk / "in.glb", face=["A", "O"])
    run("bake", "lines", "-o", "out", "--avatar", avatar, "--jobs", 2)
    bake("lines", "-o", "out", "--format", "tsv")
    assert len(list(desk.glob("out/**/*.glb"))) == len(list(desk.glob("out/**/*.tsv"))) == 3
    assert (desk / "out/act 1/a.tsv").read_bytes() == (desk / "out/b.tsv").read_bytes()
    assert "is an input" in refusal("bake", short_clip, "--avatar", avatar, "-o", avatar, "--force")


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("-o a.fbx", "must end in .tsv, .json"),
        ("-o a.csv --format vrma", "named as csv"),
        ("-o a.glb", "name that with --avatar"),
        ("-o a.glb --avatar absent.glb", "absent.glb: "),
        ("-o a.vrma --avatar in.glb", "goes with glb"),
        ("-o a.glb --avatar in.glb --rig arkit", "in.glb: no morph target is named like jawOpen"),
        ("-o a.tsv --strength 2", "no weights"),
    ],
)
def test_what_cannot_be_baked_is_refused_first(desk, short_clip, arguments, reason):
    small_avatar(desk / "in.glb", face=["A", "O"])
    with pytest.raises(InputError, match=reason):
        bake(short_clip, *arguments.split())
    assert not list(desk.glob("a.*"))


@posix_only
@needs(shutil.which("blender"), "Blender")
def test_the_add_on_keys_meshes_in_blender(desk, speech):
    program, audio = desk / "stream-inv", desk / "-a line, é.wav"
    soundfile.write(audio, speech[22_000:48_000], 16_000)
    program.write_text(f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec "{sys.executable}" -m stream_inv "$@"')
    program.chmod(0o755)
    command = [shutil.which("blender"), "-b", "-noaudio", "--factory-startup"]
    command += ["--python-exit-code", "1", "--python", READERS / "in_blender.py", "--"]
    command += [ROOT / "tools/blender/stream_inv_lip_sync.py", program, audio, "report.json"]
    (desk / "scripts").mkdir()
    # Debian's Blender takes its library from the first Python on the path.
    own = {"BLENDER_USER_SCRIPTS": str(desk / "scripts"), "PATH": os.defpath}
    subprocess.run(command, env=os.environ | own, check=True, timeout=600)
    report = json.loads((desk / "report.json").read_text())
    missing, unrigged, *done = report["errors"]
    assert "preferences" in missing and "no morph target" in unrigged and done == [None, None]
    curves = {name: np.array(curve) for name, curve in report["curves"].items()}
    assert curves["head/JawOpen"][[0, -1]].tolist() == [1, 1] and report["between"] < 0.9
    bake(audio, "-o", "a.json", "--fps", 24 / 1.001)
    baked = json.loads((desk / "a.json").read_text())["curves"]
    keys = {
        "head/JawOpen": "jawOpen",
        "teeth/jawOpen": "jawOpen",
        "head/mouthSmile_L": "mouthSmileLeft",
    }
    for key, name in keys.items():
        np.testing.assert_allclose(curves[key][1:][: len(baked[name])], baked[name], atol=2e-3)
        assert max(baked[name]) > 0.05
    assert not curves["head/blink"].any() and report["sounds"] == [10]
