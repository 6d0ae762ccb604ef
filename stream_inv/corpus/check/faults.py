"""What is wrong with a corpus, and the option that corrects it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from stream_inv.anatomy import CHANNELS
from stream_inv.arrays import Array
from stream_inv.corpus.check.reading import (
    AS_READ,
    OFFSETS,
    Agreement,
    Judge,
    Pair,
    Reading,
    best_reading,
)
from stream_inv.corpus.check.sensors import Pieces
from stream_inv.corpus.hearing import FRAME_RATE, Heard
from stream_inv.corpus.layout import DIRECTIONS, Layout, misplaced
from stream_inv.corpus.names import by_sensor
from stream_inv.corpus.track import rate_of
from stream_inv.corpus.utterance import Corpus

# On sound corpora the model's peak lies within 10 ms of 0, and one recording's within 20 of that.
_LEAST_OFFSET, _LEAST_OWN_OFFSET = 0.03, 0.035
_BELIEVED = 0.3  # the least correlation on which a reading is proposed
_USUAL_AXES = ("forward", "up")
_LEAST_SPEECH = 1.2  # seconds


@dataclass(frozen=True)
class Fault:
    kind: str  # axes, offset, rate, dead, stuck or unrelated
    message: str
    option: str  # the one that corrects it, if any does
    channels: tuple[str, ...] = ()  # empty if it is in them all
    recordings: tuple[str, ...] = ()  # likewise, of the speaker's
    speaker: str = ""

    def __str__(self) -> str:
        names = ", ".join(self.recordings[:3])
        names += f" and {len(self.recordings) - 3} more" * (len(self.recordings) > 3)
        where = names or self.speaker
        return (
            f"{where}: " * bool(where) + self.message + f"; add {self.option}" * bool(self.option)
        )


@dataclass(frozen=True)
class Recording:
    """How one recording, as it was read, agrees with its sound."""

    name: str
    offset_ms: int | None  # what its times would need added, if that can be told
    correlation: dict[str, float]  # by channel, once the whole corpus's faults are corrected


@dataclass
class Findings:
    """`faults` is empty for a sound corpus. `recordings` has those with enough speech to judge."""

    faults: list[Fault] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list, repr=False)
    curves: dict[str, Array] = field(default_factory=dict, repr=False)  # a speaker's r by offset

    def as_data(self) -> dict[str, Any]:
        return {
            "sound": not self.faults,
            "faults": [asdict(each) for each in self.faults],
            "recordings": [asdict(each) for each in self.recordings],
        }


def find_faults(corpus: Corpus, heard: Sequence[Heard]) -> Findings:
    findings, pairs = Findings(), list(zip(corpus.utterances, heard, strict=True))
    for speaker, own in corpus.speakers().items():
        theirs = [pair for pair in pairs if pair[0].speaker == speaker]
        faults = list(_speakers_faults(own, theirs, findings))
        findings.faults += [replace(each, speaker=speaker) for each in faults]
    for sensor, columns in by_sensor(names := list(corpus.stuck)).items():
        channels = tuple(names[index] for index in columns)
        recordings = tuple(dict.fromkeys(name for c in channels for name in corpus.stuck[c]))
        message = f"{_subject(sensor, channels)} never moves, and is left out"
        findings.faults.append(Fault("stuck", message, "", channels, recordings))
    return findings


def _speakers_faults(corpus: Corpus, pairs: list[Pair], findings: Findings) -> Iterator[Fault]:
    """Those of all the recordings, and then what is left once those are corrected."""
    channels, reading = corpus.channels, Reading()
    comparable = bool(set(channels) & set(CHANNELS))
    if comparable and _speech(pairs) >= _LEAST_SPEECH:
        reading, agreement = _correction(pairs, channels, _LEAST_OFFSET)
        findings.curves[pairs[0][0].speaker] = agreement.curve
        yield from _describe(reading, pairs, corpus)
    if reading.turn == AS_READ and (problem := misplaced(corpus.middle())):
        advice = "check --sensors, or say where the files' x, y and z point, as in --axes back,up"
        yield Fault("axes", f"{problem}; {advice}", "")

    pairs = [(reading.apply(utterance, channels), heard) for utterance, heard in pairs]
    if not (pieces := Pieces.of(pairs)):
        return
    following, dead = pieces.following, pieces.dead(channels)
    related = not pieces.unrelated(range(len(channels)))
    usual = np.quantile(following.mean(axis=1), 0.75)
    if not related:
        advice = "check that each track has its own audio, and check --sensors and --axes"
        yield Fault("unrelated", f"the sensors do not follow the sound; {advice}", "")
    for index in np.unique(pieces.recording):
        own, pair, offset = pieces.recording == index, pairs[index], None
        scores = following[own].mean(axis=0)
        if related and comparable and pieces.speech[own].sum() >= _LEAST_SPEECH:
            found = Judge([pair], channels, pair[0].seconds).best([1])
            if found.correlation > _BELIEVED:
                offset = round(1000 * (reading.offset + found.reading.offset))
            if len(pairs) > 1 and (fault := _own_fault(pair, corpus, found, scores.mean(), usual)):
                dead[own] = False
                yield fault
        by_channel = dict(zip(channels, scores.astype(float).round(3).tolist(), strict=True))
        findings.recordings.append(Recording(pair[0].name, offset, by_channel))
    if related:
        yield from _dead_sensors(dead, [pairs[i][0].name for i in pieces.recording], channels)


def _correction(
    pairs: Sequence[Pair], channels: Sequence[str], least_offset: float
) -> tuple[Reading, Agreement]:
    """It departs from the stated reading only where that is clearly better."""
    stated, best = best_reading(pairs, channels)
    chance = 0.15 / min(_speech(pairs), 60) ** 0.5
    drift = abs(best.reading.stretch - 1) * max(utterance.seconds for utterance, _ in pairs)
    if best.correlation < stated.correlation + 0.02 + chance or drift < 2 * least_offset:
        best = stated
    if best.correlation < _BELIEVED + chance:
        return Reading(), stated
    reading = best.reading
    if reading.turn != AS_READ and best.correlation < best.unturned.max() + 0.1 + chance:
        return Reading(), stated
    return replace(reading, offset=reading.offset * (abs(reading.offset) >= least_offset)), best


def _own_fault(
    pair: Pair, corpus: Corpus, found: Agreement, score: float, usual: float
) -> Fault | None:
    """Of one recording, which scores so where the speaker's better ones score `usual`."""
    as_read = found.unturned[len(OFFSETS) // 2]
    if abs(found.reading.offset) < _LEAST_OWN_OFFSET and score > 0.75 * usual:
        return None
    reading, best = _correction([pair], corpus.channels, _LEAST_OWN_OFFSET)
    fault = next(_describe(reading, [pair], corpus), None)
    # One recording tried in so many ways can agree by chance, but not as well as the others do.
    if not (fault and best.correlation > max(0.7 * usual, as_read + 0.05)):
        if score > 0.25 * usual or usual < 0.45:
            return None
        fault = Fault("unrelated", "its sensors do not follow its sound", "")
    return replace(fault, option=_leave_out([pair[0].name]), recordings=(pair[0].name,))


def _describe(reading: Reading, pairs: Sequence[Pair], corpus: Corpus) -> Iterator[Fault]:
    layout = corpus.layout
    if reading.stretch != 1:
        rate = rate_of(pairs[0][0].time)
        true = f"{rate / reading.stretch:.5g}"
        message = f"the sensors' rate is about {true} Hz, not {rate:.5g}"
        yield Fault("rate", message, f"--sensor-rate {true}")
    if reading.turn != AS_READ:
        wrong = tuple(name for name in corpus.channels if reading.renamed(name) != (name, 1))
        words = zip(_USUAL_AXES, _turned(_USUAL_AXES, reading), strict=True)
        turns = (f"what was read as {read} is {real}" for read, real in words if read != real)
        message = f"the axes are wrong: {', and '.join(turns)}"
        yield Fault("axes", message, _axes_option(layout, reading), wrong)
    if reading.offset:
        late = "late" if reading.offset < 0 else "early"
        message = f"the sensors are {_to_five(abs(1000 * reading.offset))} ms {late} for the audio"
        total = _to_five(reading.stretch * layout.offset_ms + 1000 * reading.offset)
        yield Fault("offset", message, f"--offset {total}")


def _dead_sensors(dead: Array, names: Sequence[str], channels: Sequence[str]) -> Iterator[Fault]:
    """From (pieces, channels), and the name of each piece's recording."""
    for sensor, own in by_sensor(channels).items():
        if (pieces := dead[:, own].any(axis=1)).any():
            affected = tuple(channels[index] for index in own if dead[:, index].any())
            recordings = tuple(dict.fromkeys(names[index] for index in np.flatnonzero(pieces)))
            subject, share = _subject(sensor, affected), len(recordings) / len(set(names))
            option = _leave_out([subject] if share > 0.2 else recordings)
            message = f"{subject} is dead: it does not follow the sound"
            yield Fault("dead", message, option, affected, recordings if share < 0.9 else ())


def _axes_option(layout: Layout, reading: Reading) -> str:
    return f"--axes {','.join(_turned(layout.axes, reading))}" if layout.axes else ""


def _turned(directions: Sequence[str], reading: Reading) -> list[str]:
    words = {meaning: word for word, meaning in DIRECTIONS.items()}
    turned = [(reading.renamed(DIRECTIONS[each][0]), DIRECTIONS[each][1]) for each in directions]
    return [words[axis, sign * own] for (axis, sign), own in turned]


def _subject(sensor: str, channels: Sequence[str]) -> str:
    return sensor if len(channels) > 1 else channels[0]


def _leave_out(names: Sequence[str]) -> str:
    listed = ",".join(names)
    return f'--leave-out "{listed}"' if " " in listed else f"--leave-out {listed}"


def _speech(pairs: Sequence[Pair]) -> float:
    return float(sum(heard.speech.sum() for _, heard in pairs) / FRAME_RATE)


def _to_five(milliseconds: float) -> int:
    return 5 * round(milliseconds / 5)
