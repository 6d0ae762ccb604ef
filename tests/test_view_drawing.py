"""What the view draws, and how it judges practice."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from stream_inv import Inverter
from stream_inv.anatomy import CHANNELS, REST, stop_at_contact, to_nominal
from stream_inv.animation.vocabulary import NAMES
from stream_inv.audio.files import read_audio
from stream_inv.audio.sources import DEMO_CLIP
from stream_inv.sinks.protocol import Movement
from tools import practice_targets

from .browser import browser, needs_browser, visit  # noqa: F401
from .conftest import DATA, ROOT, needs_data
from .viewing import eventually, of_player, open_file, script, seek, web  # noqa: F401

# Frames of every P, B and M, and of every AA, AE, AW and AY, as pocketsphinx aligned them.
TOKENS = {
    "demo": (
        DEMO_CLIP,
        "73-78 243-255 286-300 369-389 403-406 457-467 496-501 593-599",
        "164-180 255-274 389-403",
    ),
    "real": (
        DATA / "speech/librispeech-voices/7517/100429/7517-100429-0000.opus",
        "37-50 269-275 387-393 406-418 713-720 935-945 1095-1110 1434-1440",
        "50-73 275-286 418-444 526-543 559-564 739-761 831-855 945-959 1069-1079 1110-1135 "
        "1250-1268 1466-1485",
    ),
}
# For each frame, the gap between the lips in section and the opening from the front, as drawn.
GAPS = """
const box = (part) => document.querySelector(part).getBBox();
return m.player.take.frames.map((_, index) => {
  m.player.seek(index);
  m.draw();
  const [upper, lower] = [box("#side .upper-lip"), box("#side .lower-lip")];
  return [upper.y - lower.y - lower.height, box("#front .opening").height];
});"""
COMPARE = """
const { NOBODY } = await import("/speaker.js");
return x.map((pair) => [m.compare(...pair, NOBODY), m.miss(...pair, NOBODY)]);"""


@needs_browser
@pytest.mark.parametrize("voice", ["demo", pytest.param("real", marks=needs_data)])
def test_both_views_agree_and_close_on_bilabials_and_part_on_open_vowels(web, visit, voice):
    path, *tokens = TOKENS[voice]
    page = visit(web.url)
    open_file(page, path)
    page.add_style_tag(content="#timeline { display: none !important; }")  # it would take longest
    gaps = np.array(script(page, GAPS))
    assert abs(gaps[:, 0] - gaps[:, 1]).max() < 1 and gaps[0].max() < 0.5
    spans = [[tuple(map(int, span.split("-"))) for span in each.split()] for each in tokens]
    # The aligner places a closure up to two frames late.
    bilabials, vowels = ([gaps[start - 2 : end, 1] for start, end in each] for each in spans)
    assert np.mean([token.min() < 1 for token in bilabials]) >= 0.75
    assert np.mean([token.max() > 5 for token in vowels]) >= 0.65


@needs_browser
def test_a_trained_model_is_placed_as_the_shapes_are_and_what_it_lacks_is_grey(web, visit):
    page, random = visit(web.url), np.random.default_rng(0)
    channels = [name for name in CHANNELS if not name.startswith(("jaw", "velum"))][::-1]
    rest, deviation = random.normal(100, 20, 10), random.uniform(1, 5, 10)
    position = rest + deviation * random.normal(0, 2, (20, 10))
    eventually(lambda: "main" in web.watched)
    meta = {"channels": channels, "rest": rest.tolist(), "deviation": deviation.tolist()}
    times, weights = range(0, 200_000, 10_000), np.zeros((20, len(NAMES)))
    web.feed("main", meta).write(Movement(times, position, position * 0 + 1, np.ones(20), weights))
    eventually(lambda: of_player(page, "take.frames.length") == 20)
    placed = of_player(page, "take.frames.map((f) => m.player.take.speaker.place(f).tract)")
    expected = stop_at_contact(to_nominal(channels, rest, deviation)(position))
    assert np.allclose(placed, expected, atol=1e-3)

    page.select_option("#target", label="/m/ as in my")
    seek(page, 10)
    expect(page.locator("#missing")).to_have_text("not in this model: jaw, velum")
    grey = page.eval_on_selector_all("#side .unknown", "all => all.map((e) => e.classList[0])")
    assert grey == ["lower-tooth", "mandible", "velum"]
    assert page.locator("#side .dot:not(.absent)").count() == 5
    expect(page.locator("#verdicts tr.unknown th")).to_have_text(["Jaw", "Velum (nose)"])
    expect(page.locator("#verdicts tr.free th")).to_contain_text(["tip", "middle", "back"])


@needs_browser
def test_a_kept_moment_is_a_ghost_that_can_be_found_again_after_a_reload(web, visit):
    page = visit(web.url)
    open_file(page)
    seek(page, 396)
    page.keyboard.press("k")
    expect(page.locator("#verdicts tr.near")).to_have_count(7)
    ghost = page.get_attribute("#side .ghost .tongue", "d")
    page.reload()
    open_file(page)
    page.select_option("#target", index=1)
    seek(page, 222)
    assert page.locator("#verdicts tr.off").count() >= 4
    assert page.get_attribute("#side .ghost .tongue", "d") == ghost
    assert "lower" in page.inner_text("#verdicts tr:nth-child(3)")  # the jaw, from /i/ to /ɑ/
    page.keyboard.press("n")
    assert of_player(page, "index") == 396
    expect(page.locator("#chart .now")).to_be_visible()
    page.click("#forget")
    expect(page.locator("#side .ghost .tongue")).to_be_hidden()


@needs_browser
def test_the_same_miss_is_off_near_or_beyond_telling_as_std_grows(web, visit):
    target = {"tract": REST.tolist(), "spread": [0] * 14, "free": []}
    tract = REST + 3 * np.equal(CHANNELS, "tongue_tip_y")
    pairs = [[{"tract": tract.tolist(), "spread": [std] * 14}, target] for std in (0.5, 2, 6)]
    tips = [parts[3] for parts, _ in script(visit(web.url), COMPARE, pairs, "nearness")]
    assert [tip["verdict"] for tip in tips] == ["off", "near", "unsure"]
    assert (tips[0]["advice"], tips[0]["mm"]) == ("lower", 3)


@needs_browser
@needs_data
def test_vowels_said_alone_are_nearer_their_own_target_than_the_others(web, visit):
    """At the middle of the speech in each of seven voices' five Japanese vowels."""
    listed = {each["symbol"]: each for each in practice_targets.targets()["vowels"]}
    paths, pairs = sorted((DATA / "vowels/kana").glob("*.flac")), []
    for path in paths:
        frames = Inverter().invert(read_audio(path))
        middle = int(np.median(np.flatnonzero(frames.speech))) if frames.speech.any() else 0
        pose = {"tract": frames.position[middle].tolist(), "spread": frames.std[middle].tolist()}
        pairs += [[pose, listed[vowel]] for vowel in "aeiou"]
    results = script(visit(web.url), COMPARE, pairs, "nearness")
    near = np.reshape([[p["verdict"] == "near" for p in parts] for parts, _ in results], (-1, 5, 7))
    own = np.array([[path.name[0] == vowel for vowel in "aeiou"] for path in paths])
    nearest = np.reshape([miss for _, miss in results], (-1, 5)).argmin(1) == own.argmax(1)
    print(f"parts near: own {near[own].mean():.0%}, others {near[~own].mean():.0%}")
    print(f"all near: own {near[own].all(1).mean():.0%}, others {near[~own].all(1).mean():.0%}")
    print(f"its own target is the nearest: {nearest.mean():.0%}")
    assert near[own].mean() > near[~own].mean() + 0.15 and nearest.mean() > 0.55


def test_the_shipped_targets_are_those_of_the_gestures():
    shipped = json.loads(practice_targets.TARGETS.read_text("utf-8"))
    for group in ("vowels", "consonants"):
        for old, new in zip(shipped[group], practice_targets.targets()[group], strict=True):
            same = (
                np.allclose(old["tract"], new["tract"], atol=0.011) and old["free"] == new["free"]
            )
            assert same, "run python -m tools.practice_targets"


@needs_browser
def test_the_tool_that_draws_the_docs_pictures(tmp_path):
    program = "import sys, pathlib, tools.view_pictures as tool\n"
    program += "tool.main(pathlib.Path(sys.argv[1]), range(160, 260, 30))"
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=ROOT, check=True, timeout=300)
    with Image.open(tmp_path / "view.gif") as film, Image.open(tmp_path / "sounds.png") as sheet:
        width = sheet.width // 3
        panels = {sheet.crop((i * width, 0, (i + 1) * width, 200)).tobytes() for i in range(3)}
        assert film.n_frames == 4 and len(panels) == 3


@needs_browser
def test_the_benchmark_measures_the_frame_rate_and_the_memory():
    command = [sys.executable, "-m", "tools.benchmarks.view", "--seconds", "2", "--fast", "6"]
    output = subprocess.check_output(command, cwd=ROOT, encoding="utf-8", timeout=300)
    assert output.count("|---") > 4 and "nan" not in output
