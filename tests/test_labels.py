"""TextGrids and label files as people save them. Praat itself writes and reads the former."""

import importlib.util

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv import InputError
from stream_inv.corpus.formats.textgrid import Tier, format_textgrid, parse_textgrid
from stream_inv.corpus.labels import choose_tier, labelled, read_labels, read_tiers

from .conftest import DATA, needs, needs_data

needs_praat = needs(importlib.util.find_spec("parselmouth"), "praat-parselmouth")
PHONES = [(-0.5, 5e-05, ""), (5e-05, 0.25, 'ʃ "1" ! x = 2'), (0.25, 1.0, "item [3]:\nIntervalTier")]
TIERS = [Tier("Phones", PHONES), Tier("tones", [(0.3, 0.3, "H*")], True), Tier("none", [], True)]


def praats_own():
    from parselmouth.praat import call

    grid = call("Create TextGrid", -0.5, 1, "Phones tones none", "tones none")
    for number, (start, _, label) in enumerate(PHONES[1:], 2):
        call(grid, "Insert boundary", 1, start)
        call(grid, "Set interval text", 1, number, label)
    call(grid, "Insert point", 2, 0.3, "H*")
    return grid


@needs_praat
@pytest.mark.parametrize("form", ["text", "short text"])
def test_what_praat_saves_is_read_however_it_has_been_stored_since(tmp_path, form):
    from parselmouth.praat import call

    call(praats_own(), f"Save as {form} file", str(path := tmp_path / "a.TEXTGRID"))
    assert read_tiers(path) == TIERS
    text = path.read_text("utf-16")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(text.rstrip().encode(encoding))
        assert read_tiers(path) == TIERS
    path.write_bytes(text.replace("\n", "\r\n").encode())
    assert read_tiers(path) == TIERS
    for cut in range(1, len(text.rstrip())):
        with pytest.raises(InputError):
            parse_textgrid(text[:cut])


@needs_praat
def test_praat_reads_ours_and_a_binary_file_is_named_as_such(tmp_path):
    import parselmouth

    (path := tmp_path / "a.TextGrid").write_bytes(format_textgrid(TIERS))
    assert parselmouth.praat.call([parselmouth.read(str(path))], "Get number of tiers") == 3
    assert parselmouth.read(str(path)) == praats_own()
    praats_own().save_as_binary_file(str(path))
    with pytest.raises(InputError, match="Save as text file"):
        read_tiers(path)


@given(st.lists(st.text(st.sampled_from('a"! =1\n[<>ə'), min_size=1) | st.just("<absent>")))
def test_any_label_comes_back(labels):
    tiers = [Tier("x", [(at, at + 1, label) for at, label in enumerate([*labels, "end"])])]
    assert parse_textgrid(format_textgrid(tiers).decode()) == tiers


def test_a_tier_is_chosen_by_its_name_in_any_case():
    assert choose_tier(TIERS, "phones") is TIERS[0] is choose_tier(TIERS[:1], None)
    twins = [*TIERS, Tier("phones", [])]
    assert choose_tier(twins, "phones") is twins[-1]
    for name, message in {"PHONES": "2 tiers", "words": "no tier.*'tones'", None: "--tier"}.items():
        with pytest.raises(InputError, match=message):
            choose_tier(twins, name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "0 0.25 #\n0.25 0.5 ə\n\n",
        "# a remark\r\n0\t2500000\t#\t-12.5\r\n2500000\t5000000\tə\t-3",
        "signal a\nseparator ;\nnfields 1\n#\n\t0.25 26 #\n\t0.500 121 ə ; score 3\n",
        "0.25 26 #\n0.5 26 ə\n",
    ],
    ids=["plain", "HTK", "xlabel", "xlabel with no header"],
)
def test_label_files(tmp_path, text, encoding):
    (path := tmp_path / "a.LAB").write_bytes(text.encode(encoding))
    assert read_labels(path) == [(0, 0.25, "#"), (0.25, 0.5, "ə")]


@pytest.mark.parametrize("text", ["this was easy for us", "", "0.5 0.25 a", "0 nan a"])
def test_a_transcript_or_a_backward_interval_is_refused(tmp_path, text):
    (path := tmp_path / "a.lab").write_text(text)
    with pytest.raises(InputError, match="a.lab"):
        read_labels(path)


@needs_data
def test_hprcs_own_tiers():
    tiers = read_tiers(DATA / "ema/hprc/F01_B01_S01_R01_N.mat")
    assert [label for *_, label in labelled(choose_tier(tiers, "Words"))][1:3] == ["THE", "BIRCH"]
