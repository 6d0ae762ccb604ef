"""Against the test voices' labels: how well the model learned them, not how true they are."""

from collections.abc import Callable

import numpy as np
from pylipsync import PhonemeAnalyzer
from sklearn.metrics import roc_auc_score

from stream_inv import Blendshapes, Frames
from stream_inv.anatomy import CHANNELS, PHONES
from stream_inv.animation.vocabulary import VISEMES, VOWELS, VRM1
from stream_inv.arrays import Array
from stream_inv.evaluation import metrics
from stream_inv.model.parameters import Model

from ..labels.phones import BILABIALS, INVENTORY, SILENCE, without_stress
from ..labels.recordings import Recording

_CLEAR_VOWELS = {"ɑ1": "A", "i1": "I", "ʉ1": "U", "ɛ1": "E", "ɔ1": "O", "oʊ1": "O"}
_OPEN_VOWELS = ("a", "ɑ", "æ", "aʊ", "aɪ")


def against_labels(results: list[Frames], voices: list[Recording]) -> dict[str, float]:
    labels = [voice.labels() for voice in voices]
    outcomes = [
        metrics.Outcome(
            "", truth, frames.position[: len(truth)], frames.std[: len(truth)], truth[0]
        )
        for frames, (truth, _) in zip(results, labels, strict=True)
    ]
    spoken = [
        outcome._replace(truth=np.where(track[:, None] > 0, truth, np.nan))
        for outcome, (truth, track) in zip(outcomes, labels, strict=True)
    ]
    overall, in_speech = metrics.score(outcomes), metrics.score(spoken)
    return {
        "r": overall["correlation"].mean(),
        "rmse": overall["rmse"].mean(),
        "within 90%": overall["within_90"].mean(),
        "within 90%, in speech": in_speech["within_90"].mean(),
    }


def _at_phones(
    tracks: list[Array], voices: list[Recording], where: float = 0.5
) -> tuple[Array, Array]:
    """Each spoken phone's name, and the row at a share `where` of the way through it."""
    names, rows = zip(
        *(
            (name, track[min(max(round(100 * (start + where * (end - start))), 0), len(track) - 1)])
            for track, voice in zip(tracks, voices, strict=True)
            for start, end, name in voice.phones
            if name != SILENCE
        ),
        strict=True,
    )
    return np.array(names), np.array(rows)


def phone_contrasts(results: list[Frames], voices: list[Recording]) -> dict[str, float]:
    names, rows = _at_phones([frames.position for frames in results], voices)
    at = dict(zip(CHANNELS, rows.T, strict=True))
    contrasts = {
        "p b m": at["lower_lip_y"] - at["upper_lip_y"],
        "t d n": at["tongue_tip_y"],
        "k ɡ ŋ": at["tongue_dorsum_y"],
        "m n ŋ": -at["velum_y"],
    }
    return {f"AUC {k}": roc_auc_score(np.isin(names, k.split()), v) for k, v in contrasts.items()}


def speech_flag(results: list[Frames], voices: list[Recording]) -> dict[str, float]:
    flags, spoken, soft = [], [], []
    for frames, voice in zip(results, voices, strict=True):
        level = voice.samples[: len(voice.samples) // 160 * 160].reshape(-1, 160).std(axis=1)
        speech = voice.labels()[1][: len(level)] > 0
        flags.append(frames.speech[: len(level)])
        spoken.append(speech)
        soft.append(speech & (level < np.quantile(level[speech], 0.2)))
    flag, speech, quiet = map(np.concatenate, (flags, spoken, soft))
    return {
        "speech found": flag[speech].mean(),
        "softest fifth found": flag[quiet].mean(),
        "pauses marked as speech": flag[~speech].mean(),
    }


def mouth_shapes(model: Model, results: list[Frames], voices: list[Recording]) -> dict[str, float]:
    """Closed: what parts the lips in ARKit, and the VRM vowels together, are each under 0.05."""
    shapes, closed = Blendshapes(model), []
    for frames in results:
        weight = dict(zip(shapes.names, shapes(frames).T, strict=True))
        parted = sum(
            weight[name]
            for name in ("jawOpen", "mouthLowerDownLeft", "mouthUpperUpLeft", "mouthFunnel")
        )
        closed.append(
            (parted - weight["mouthClose"] < 0.05) & (sum(weight[v] for v in VOWELS) < 0.05)
        )
    names, middle = _at_phones(closed, voices)
    ever = np.any(
        [_at_phones(closed, voices, where)[1] for where in np.linspace(1 / 3, 2 / 3, 9)], axis=0
    )
    bilabial = np.isin(names, BILABIALS)
    open_vowel = np.isin(list(map(without_stress, names)), _OPEN_VOWELS)
    return {
        "closed in the middle third of p, b, m": ever[bilabial].mean(),
        "closed in the middle third of open vowels": ever[open_vowel].mean(),
        "closed at the middle of p, b, m": middle[bilabial].mean(),
        "closed at the middle of open vowels": middle[open_vowel].mean(),
        "closed at the middle of all other phones": middle[~bilabial].mean(),
        "closed at the middle of f, v": middle[np.isin(names, ("f", "v"))].mean(),
    } | _visemes(shapes, results, voices)


def _visemes(
    shapes: Blendshapes, results: list[Frames], voices: list[Recording]
) -> dict[str, float]:
    """Of the strongest viseme. Its delay is the shift at which it agrees best with the labels."""
    sounds = [sounds.split() for sounds in VISEMES.values()]
    of_phone = np.array([[phone in each for each in sounds] for phone in PHONES])
    of_symbol = of_phone.argmax(axis=1)[[phone.column for phone in INVENTORY.values()]]
    truth = np.concatenate([of_symbol[voice.labels()[1]] for voice in voices])

    def strongest(visemes: Callable[[Frames], Array]) -> Array:
        pairs = zip(results, voices, strict=True)
        return np.concatenate([visemes(f)[: len(v.labels()[1])].argmax(axis=1) for f, v in pairs])

    tracks = {
        "visemes": strongest(lambda frames: shapes(frames)[:, -len(VISEMES) :]),
        "raw visemes": strongest(lambda frames: frames.phones @ of_phone),
    }
    figures = {}
    for name, track in tracks.items():
        runs = np.diff(np.flatnonzero(np.diff(track, prepend=-1, append=-1)))
        agreement = [np.mean(np.roll(track, -shift) == truth) for shift in (-1, 0, 1)]
        curve, slope, _ = np.polyfit([-10, 0, 10], agreement, 2)
        figures |= {
            f"{name}: runs of 20 ms or less": np.mean(runs <= 2),
            f"{name}: runs of 30 ms or less": np.mean(runs <= 3),
            f"{name}: right in speech": np.mean((track == truth)[truth > 0]),
            f"{name}: delay, ms": -slope / (2 * curve) if curve < 0 else np.nan,
        }
    return figures


def vowel_errors(model: Model, results: list[Frames], voices: list[Recording]) -> dict[str, float]:
    """The share of stressed vowels whose strongest shape, at their middle, is another vowel's."""
    shapes, analyzer = Blendshapes(model), PhonemeAnalyzer(silence_threshold=1)
    columns = [shapes.names.index(vowel) for vowel in VOWELS]
    names, ours = _at_phones([shapes(frames)[:, columns] for frames in results], voices)
    theirs = []
    for voice in voices:
        audio = 0.9 * voice.audio
        for start, end, name in voice.phones:
            if name in _CLEAR_VOWELS:  # its 64 ms window, centred on the vowel
                window = np.pad(audio, 1066)[round(8000 * (start + end)) + 533 :][:1066]
                (segment,) = analyzer.extract_phoneme_segments(
                    window, 16_000, window_size_ms=67, fps=15
                )
                best = max((p for p in segment.phonemes if p.name in VRM1), key=lambda p: p.target)
                theirs.append(VRM1[best.name])
    clear = np.isin(names, list(_CLEAR_VOWELS))
    truth, theirs = np.array([_CLEAR_VOWELS[name] for name in names[clear]]), np.array(theirs)
    guesses = np.where(
        ours[clear].any(axis=1), np.array(list(VOWELS))[ours[clear].argmax(axis=1)], "-"
    )
    swapped = np.select([theirs == "I", theirs == "E"], ["E", "I"], theirs)  # "ee" read as in "see"
    return {
        "vowels": len(truth),
        "our errors": np.mean(guesses != truth),
        "pylipsync's errors": min(np.mean(theirs != truth), np.mean(swapped != truth)),
    }
