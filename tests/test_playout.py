"""The playout clock, the loudspeaker's timetable and the gate, on clocks that the tests turn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv.animation.playout import MOST_WAITING_S, Playout
from stream_inv.audio.gate import Gate
from stream_inv.audio.playback import Timetable

from .faces import offline_vowels


def add(playout, numbers, now):
    playout.add([10_000 * number for number in numbers], numbers, now)


def show(playout, arrivals, start=0.0, heard=False):
    """When each frame is shown, given when which frames arrive."""
    shown, now = {}, start
    for arrives, numbers in [*arrivals, (1e9, None)]:
        while playout.next_due <= arrives:
            now = max(now, playout.next_due)
            shown[playout.take(now).item] = now
        if numbers:
            if heard:
                playout.cue(numbers[0] / 100, (numbers[-1] + 1) / 100, arrives)
            add(playout, numbers, now := arrives)
            if frame := playout.take(now):
                shown[frame.item] = now
    return shown


def test_a_burst_is_shown_at_its_own_pace_and_a_later_one_when_it_comes():
    arrivals = [(5, range(200)), (5.01, range(200, 600)), (20, range(600, 700))]
    expected = {k: 5 + k / 100 for k in range(600)}
    expected |= {k: 20 + (k - 602.5) / 100 for k in range(603, 700)}  # the stall held three back
    assert show(Playout(), arrivals) == pytest.approx(expected)


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(4, 200)), min_size=1, max_size=12))
def test_it_keeps_the_time_of_a_player_that_waits_whenever_it_runs_out(bursts):
    arrivals, expected, now, count, free = [], {}, 0.0, 0, 0.0
    for pause, frames in bursts:
        arrivals.append((now := now + pause, range(count, count + frames)))
        begins = max(now, free)
        expected |= {count + k: begins + k / 100 + 0.25 for k in range(frames)}
        count, free = count + frames, begins + frames / 100
    shown = show(Playout(0.25, pinned=True), arrivals, heard=True)
    assert shown == pytest.approx({k: expected[k] for k in shown})
    assert len(shown) >= count - 3 * (len(bursts) - 1)


@pytest.mark.parametrize(("live", "jitter"), [(True, 0.08), (False, 0.012)])
def test_a_microphones_frames_do_not_wait(live, jitter):
    random = np.random.default_rng(0)
    times = np.maximum.accumulate(np.arange(1000) / 100 + random.uniform(0, jitter, 1000))
    arrivals = [(time, [k]) for k, time in enumerate(times)]
    assert show(Playout(live=live), arrivals) == pytest.approx(dict(enumerate(times)))


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("chunk", [1, 12, 50])
def test_a_recorders_backlog_is_dropped_unless_its_sound_is_being_played(pinned, chunk):
    steady = [(k / 100, range(300 + k, 300 + k + chunk)) for k in range(chunk, 1200, chunk)]
    shown = show(Playout(pinned=pinned), [(0, range(300 + chunk)), *steady])
    assert [shown[k] for k in range(900, 1400)] == pytest.approx(
        np.arange(900, 1400) / 100 - (0 if pinned else 3), abs=0.011
    )


@pytest.mark.parametrize("speed", [1.05, 1.5, 10])
def test_a_voice_that_is_faster_than_real_time_is_never_cut(speed):
    arrivals = [(k / 100 / speed, range(k, k + 4)) for k in range(0, 2000, 4)]
    assert show(Playout(), arrivals) == pytest.approx({k: k / 100 for k in range(2000)})


def test_frames_that_a_pause_held_back_do_not_delay_the_next_sentence():
    playout = Playout()
    playout.cue(0, 1, 0)
    show(playout, [(0, range(90))])
    assert playout.cue(1, 2, 7) == 7
    assert show(playout, [(7, range(90, 190))])[150] == pytest.approx(7.5)


@pytest.mark.parametrize("live", [False, True])
def test_the_frames_that_end_a_stalled_stream_do_not_open_the_mouth_again(live):
    arrivals = [*((k / 100, [k]) for k in range(98)), (1.5, [98, 99]), (1.5, [100])]
    assert list(show(Playout(live=live), arrivals)) == list(range(98))


def test_a_run_follows_the_one_before_unless_that_is_cleared():
    for cleared, begins in ((False, 3), (True, 1)):
        playout = Playout()
        playout.cue(0, 3, 0)
        add(playout, range(300), 0)
        playout.end_run()
        if cleared:
            playout.clear()
        playout.add([0, 500_000], ["first", "second"], 1)
        playout.revise([500_000], ["better"])
        shown = show(playout, [], start=1)
        assert (shown["first"], shown["better"]) == pytest.approx((begins, begins + 0.5))
        assert (299 in shown) != cleared and playout.end == pytest.approx(begins + 0.5)


def test_what_waits_is_bounded():
    shown = show(Playout(), [(0, range(100 * MOST_WAITING_S + 5000))])
    assert len(shown) == 100 * MOST_WAITING_S + 1


@pytest.mark.parametrize("speed", [1, 0.999, 1.001])
def test_sound_is_played_whole_and_on_time_by_a_jittery_device(speed):
    rate, random = 8000, np.random.default_rng(0)
    timetable, sound, played = Timetable(rate), np.arange(1, 60 * rate + 1, dtype="f4"), []
    for block in range(6200):
        if block == 100:
            for start in range(0, len(sound), 777):
                timetable.add(501.2 + start / rate, sound[start : start + 777].tobytes())
        played.append(timetable.take(500 + block / 100 * speed + random.normal(0, 0.004), 80))
    played = np.frombuffer(b"".join(played), "f4")
    (heard,) = played.nonzero()
    late = 500 + heard / rate * speed - (501.2 + played[heard] / rate)
    assert np.abs(late).max() < 0.02 and played.max() == sound[-1]
    assert np.count_nonzero(np.diff(played[heard]) != 1) <= (0 if speed == 1 else 5)


@given(st.lists(st.integers(0, 24_000), max_size=8))
def test_the_gate_does_not_depend_on_chunks(speech, cuts):
    gate, audio = Gate(-25), speech[:24_000] + 0.1
    parts = [gate.push(chunk, 16_000) for chunk in np.split(audio, sorted(cuts))]
    whole = Gate(-25).push(audio, 16_000)
    assert np.array_equal(np.concatenate(parts), whole) and 0.3 < np.mean(whole != 0) < 0.9


def test_the_gate_keeps_a_television_out_and_the_speaker_in(speech):
    half = len(speech) // 160
    room = np.concatenate([speech[: 160 * half] / 30, speech])
    plain, gated = (offline_vowels(a, lag_ms=10) for a in (room, Gate(-35).push(room, 16_000)))
    assert np.mean(plain[:half].max(1) > 0.1) > 0.2 and gated[:half].max() < 0.01
    alone = offline_vowels(speech, lag_ms=10)
    assert np.corrcoef(gated[half:].ravel(), alone.ravel())[0, 1] > 0.85
