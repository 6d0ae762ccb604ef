"""Tract variables and palates."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import InputError, Inverter, Subscriber, load_model, tract_variables
from stream_inv.anatomy import CHANNELS, PALATE_X, PALATE_Y, REST
from stream_inv.corpus.folder import read_corpus
from stream_inv.phonetics.palate import Palate, reach, read_palate
from stream_inv.phonetics.variables import Tract
from stream_inv.serving.publisher import Publisher
from stream_inv.serving.sockets import Access
from stream_inv.sinks.protocol import Movement
from stream_inv.sinks.zeromq import PublishedStream

from .conftest import ANY_PORT, DATA, ROOT, frames_until_end, needs_data, read_csv, refusal, run

TRACE = np.column_stack([PALATE_X, PALATE_Y])
USUAL = dict(zip(CHANNELS, REST, strict=True))


def as_text(rows, delimiter=" "):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in np.round(rows, 6))


def test_the_definitions_on_a_mouth_worked_by_hand():
    position = [10, 0, 7, -4, 5, -12, -10, 4, -30, 12, -60, 6, -70, 7]
    found = tract_variables(position, CHANNELS, [[-57, 10], [-5, 10], [-20, 10]])
    assert list(found.items()) == [
        ("lip_aperture", 5),
        ("lip_protrusion", 8.5),
        ("jaw_opening", 13),
        ("tip_constriction_degree", 6),
        ("tip_constriction_location", -10),
        ("body_constriction_degree", -2),
        ("body_constriction_location", -30),
        ("dorsum_constriction_degree", 5),
        ("dorsum_constriction_location", -60),
        ("velum_opening", 3),
    ]


@given(st.integers(0, 999))
def test_a_degree_is_the_distance_to_the_nearest_of_very_many_points(seed):
    random = np.random.default_rng(seed)
    palate = Palate.through(random.uniform([-60, 5], [0, 20], (6, 2)))
    along = np.linspace(0, 5, 20_001)
    dense = np.interp(along, range(6), np.array(palate.x) + 1j * np.array(palate.y))
    points = random.uniform(-70, 10, 20) + 1j * random.uniform(-10, 30, 20)
    nearest = np.abs(points[:, None] - dense).min(axis=1)
    np.testing.assert_allclose(np.abs(palate.distance(points)), nearest, atol=0.01)


def test_std_is_that_of_simulated_independent_errors():
    tract, std = Tract.of(load_model()), np.linspace(0.2, 0.6, 14)
    position = REST - [0, 0, 0, 6, 0, 3, 0, 3, 0, 0, 0, 0, 0, 3]
    simulated = tract(np.random.default_rng(0).normal(position, std, (20_000, 14))).std(axis=0)
    np.testing.assert_allclose(tract.std(position[None], std[None])[0], simulated, rtol=0.05)


def test_only_the_variables_that_the_channels_allow():
    names = ["tongue_root_x", "lower_lip_y", "upper_lip_y", "tongue_tip_x", "tongue_tip_z"]
    found = tract_variables([[0, -3, 4, 1, 0], [0, np.nan, 4, 2, 0]], names)
    np.testing.assert_equal(
        found, {"lip_aperture": [7, np.nan], "tip_constriction_location": [1, 2]}
    )
    with pytest.raises(InputError, match="14 channels"):
        tract_variables(np.zeros((3, 8)))


def test_the_reach_follows_the_roof_and_not_a_stray_sample():
    random = np.random.default_rng(0)
    points = 30 * np.sqrt(random.random(20_000)) * np.exp(1j * random.uniform(0, np.pi, 20_000))
    points[:10] = 70j
    palate = reach(["tongue_tip_x", "tongue_tip_y"], np.column_stack([points.real, points.imag]))
    np.testing.assert_allclose(np.hypot(palate.x, palate.y), 30, atol=1.2)


def test_a_trained_model_measures_to_its_own_speakers_reach():
    saved = ROOT / "tests/saved_models"
    holding, bare = (
        replace(load_model(saved / f"2-{name}.model"), channels=("tongue_tip_x", "tongue_tip_y"))
        for name in ("default", "glds-map")
    )
    held = holding.readouts[-1].neighbours.values[:, :2]
    degree = tract_variables(held, holding)["tip_constriction_degree"]
    assert abs(np.quantile(degree, 0.01)) < 0.5 < np.median(degree)
    assert list(tract_variables(held, bare)) == ["tip_constriction_location"]


@pytest.mark.parametrize(
    ("content", "axes"),
    [
        (as_text(TRACE).encode(), ()),
        (as_text(TRACE[::-1] * [-100, 100], "\t").encode(), ()),
        (f"Palate\nY (cm),X (cm)\n{as_text(TRACE[:, ::-1] / 10, ',')}".encode("utf-8-sig"), ()),
        (f"x;y\r\n{as_text(TRACE, ';').replace('.', ',')}".encode("utf-16"), ()),
        (f"# x y z\n{as_text(TRACE @ [[0, -1, 0], [0, 0, 1]])}".encode(), ("left", "back", "up")),
    ],
    ids=["plain", "MOCHA's units", "titled", "German", "three axes"],
)
def test_a_trace_as_people_save_it(tmp_path, content, axes):
    (tmp_path / "trace").write_bytes(content)
    palate = read_palate(tmp_path / "trace", USUAL, axes)
    np.testing.assert_allclose(np.transpose([palate.x, palate.y]), TRACE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_text(TRACE + 100), "does not lie over the tongue"),
        (as_text(TRACE * [1, -1]), "does not lie over the tongue"),
        (as_text(np.hstack([TRACE, TRACE])[:, :3]), "three axes"),
        ("some notes\n", "x and y on each line"),
        ("", "x and y on each line"),
    ],
    ids=["elsewhere", "upside down", "three axes", "notes", "empty"],
)
def test_a_trace_that_cannot_be_this_speakers_is_refused(tmp_path, text, message):
    (tmp_path / "trace").write_text(text)
    with pytest.raises(InputError, match=message):
        read_palate(tmp_path / "trace", USUAL)


@needs_data
def test_mochas_tongue_comes_up_to_its_traced_palate():
    corpus = read_corpus(folder := DATA / "ema/mocha-fsew0-001")
    position = corpus.utterances[0].position
    traced = tract_variables(position, corpus.channels, folder / "fsew0_pal.dat")
    assert -2 < np.nanmin(traced["tip_constriction_degree"]) < 3  # "this was easy for us"
    reached = tract_variables(position, corpus.channels)  # and not the nominal palate
    assert abs(np.nanmin(reached["dorsum_constriction_degree"])) < 3


def test_invert_adds_them_to_its_table_and_may_replace_that(short_clip, tmp_path):
    (trace := tmp_path / "palate.txt").write_text(as_text(TRACE + [0, 2]))
    frames, output = (
        Inverter(lag_ms="full").invert(soundfile.read(short_clip)[0]),
        tmp_path / "a.csv",
    )
    for palate, options in ((None, []), (trace, ["--shapes", "--palate", trace])):
        run("invert", short_clip, "-o", output, "--variables", *options)
        table, expected = read_csv(output), tract_variables(frames, palate=palate)
        assert table.dtype.names[-10:] == tuple(expected)
        for name, values in expected.items():
            np.testing.assert_allclose(table[name], values, atol=1e-4)
    assert "--variables" in refusal("invert", short_clip, "-o", output, "--palate", trace)


def test_a_subscriber_gets_them_with_each_frame(start, short_clip, tmp_path):
    (trace := tmp_path / "palate.txt").write_text(as_text(TRACE + [0, 2]))
    live = ["live", "--bind", ANY_PORT, "--wait-for-subscriber", "--palate", trace]
    with Subscriber(*start(*live, "--input", short_clip).endpoints, variables=True) as subscriber:
        frames = frames_until_end(subscriber)
    expected = tract_variables([frame.position for frame in frames], palate=trace)
    assert len(frames) > 100 and subscriber.meta["variables"] == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose([frame.variables[name] for frame in frames], values, atol=1e-3)


@pytest.mark.parametrize("name", ["take.csv", "take.npz"])
def test_listen_records_them_against_the_publishers_palate(start, short_clip, tmp_path, name):
    (trace := tmp_path / "palate.txt").write_text(as_text(TRACE + [0, 2]))
    live = ["live", "--bind", ANY_PORT, "--wait-for-subscriber", "--palate", trace]
    endpoints = start(*live, "--input", short_clip).endpoints
    run("listen", *endpoints, "-o", tmp_path / name, "--variables", "--shapes")
    table = read_csv(tmp_path / name) if name.endswith("csv") else dict(np.load(tmp_path / name))
    expected = tract_variables(Inverter().invert(soundfile.read(short_clip)[0]), palate=trace)
    for variable, values in expected.items():
        np.testing.assert_allclose(table[variable], values, atol=1e-3)


def test_they_are_not_worked_out_for_those_who_do_not_ask(monkeypatch):
    monkeypatch.setattr(Tract, "__call__", pytest.fail)
    with Publisher(ANY_PORT, Access()) as publisher, Subscriber(publisher.endpoint) as subscriber:
        stream = PublishedStream(publisher, "main", Inverter())
        while not stream.followed:
            assert publisher.socket.poll(30_000)
            publisher.greet_subscribers()
        stream.write(Movement([0], REST[None], REST[None], np.ones(1, bool), gap=True))
        assert subscriber.receive(30).variables is None and not stream.has_extras
