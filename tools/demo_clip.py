"""Synthesises the demo's clip with Piper's LJSpeech voice, which is in the public domain."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

from stream_inv.audio.sources import DEMO_CLIP

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TEXT = "When you speak, I can see your mouth move. Papa saw a blue moon. Keep talking!"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=DEMO_CLIP)
    output = parser.parse_args().output
    model, settings = (
        hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json")
    )
    voice = PiperVoice.load(model, settings)
    steady = SynthesisConfig(length_scale=1.15, noise_scale=0, noise_w_scale=0)  # so it repeats
    pause = np.zeros(voice.config.sample_rate * 3 // 10)
    sentences = [chunk.audio_float_array for chunk in voice.synthesize(TEXT, steady)]
    speech = np.concatenate([part for each in sentences for part in (pause, each)] + [pause, pause])
    speech = 0.6 * resample_poly(speech, 16_000, voice.config.sample_rate)
    soundfile.write(output, speech + np.random.default_rng(0).normal(0, 1e-4, len(speech)), 16_000)


if __name__ == "__main__":
    main()
