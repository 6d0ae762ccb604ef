"""Feeds one parser seeded mutations of a good input, in capped memory: mutations.py NAME DIR"""

import resource
import struct
import sys
import zlib
from pathlib import Path

import msgpack
import numpy as np
import soundfile
from praatio import textgrid

from stream_inv import InputError, Inverter, measure, tract_variables
from stream_inv.anatomy import REST
from stream_inv.audio.files import AudioFile
from stream_inv.corpus.folder import read_corpus
from stream_inv.corpus.layout import Layout
from stream_inv.serving import wire
from stream_inv.serving.inbox import Inbox

from .encoders import KINDS, encoded
from .samples import mngu0_file, mocha_files, mview_file, ssff_file, wiggle

SHOCKS = [
    b"\xff\xff\xff\xff",
    b"\xdd\x7f\xff\xff\xff",
    b"99999999999",
    b"-1",
    b"nan",
    b"\0",
    b"\n",
    b'"',
    b"1e308",
]


def mutations(good, count=400):
    random = np.random.default_rng(0)
    for _ in range(count):
        data = bytearray(good)
        for _ in range(random.integers(1, 4)):
            at = random.integers(1 + min(len(data), random.choice([60, 1500, len(data)])))
            shock = (
                SHOCKS[random.integers(len(SHOCKS))] if random.random() < 0.5 else random.bytes(1)
            )
            data[at : at + random.choice([0, len(shock), len(shock), len(shock), len(data)])] = (
                shock
            )
        yield bytes(data)


def main(name, folder):
    ending = {"ema2wav": "csv", "xlabel": "lab", "mngu0": "ema", "tokens": "textgrid"}.get(
        name, name
    )
    path, mocha, time = folder / f"a.{ending}", mocha_files(), np.arange(100) / 100
    track = np.column_stack([time, wiggle(time), wiggle(time) + 1, wiggle(time) + 2])
    soundfile.write(folder / "a.wav", np.sin(np.arange(8000)), 16_000)
    labels = ending in ("lab", "textgrid")
    (folder / ("a.ema" if labels else "unused")).write_bytes(mocha["fsew0_001.ema"])

    def text(header, row):
        return (header + "".join(row.format(*values) for values in track)).encode()

    def corpus(data):
        path.write_bytes(data)
        numbered = Layout.parse("jaw=1", "forward,left,up", None)
        layout = numbered if name in ("pos", "tsv", "txt") else None
        layout = Layout(units="mm") if name == "est" else layout
        for utterance in read_corpus(folder, layout, exclude_silence=labels).utterances:
            utterance.frames(160)

    def palate(data):
        path.write_bytes(data)
        assert np.isfinite(tract_variables(REST, palate=path)["tip_constriction_degree"])

    def tokens(data):
        path.write_bytes(data)
        measure(folder, measured=True, landmarks=True, output=folder / ".out.csv", report=len)

    def model(body):  # with a true checksum, as someone who meant harm would write it
        path.write_bytes(b"stream-inv model" + struct.pack("<II", 1, zlib.crc32(body)) + body)
        assert np.isfinite(Inverter(model=path).invert(np.sin(np.arange(2000))).position).all()

    def audio(data):
        path.write_bytes(data)
        with AudioFile(path) as file:
            assert all(np.isfinite(block).all() for block in file)

    def grid():
        tiers = textgrid.Textgrid()
        tiers.addTier(textgrid.IntervalTier("phones", [(0, 0.2, "sil"), (0.2, 1, "a")], 0, 1))
        tiers.save(str(path), "long_textgrid", True)
        return path.read_bytes()

    def message(data):
        try:
            Inbox().add(wire.unpack(data)[2])
        except ValueError as refusal:
            raise InputError(str(refusal)) from None

    saved, wav = Path(__file__).with_name("saved_models"), (folder / "a.wav").read_bytes()
    header = b"AG50xDATA_V002\n00000069\nNumberOfChannels=1\nSamplingFrequencyHz=100\n\0\0"
    est = "EST_File Track\nDataType ascii\nNumFrames 100\nNumChannels 3\n"
    est += "Channel_0 li_x\nChannel_1 li_y\nChannel_2 ui_x\nEST_Header_End\n"
    read, good = {
        "csv": (corpus, text("time,jaw_x,jaw_y\n", "{:.2f},{:.2f},{:.2f}\n")),
        "tsv": (corpus, text("Time\tSensor 1 Id\tStatus\tX\tY\tZ\n", "{}\t0\t55\t{}\t{}\t{}\n")),
        "pos": (corpus, header + np.pad(track[:, 1:], ((0, 0), (0, 4))).astype("<f4").tobytes()),
        "ema": (corpus, mocha["fsew0_001.ema"]),
        "lab": (corpus, mocha["fsew0_001.lab"]),
        "est": (corpus, text(est, "{} 1 {} {} {}\n")),
        "mat": (corpus, mview_file(np.sin(np.arange(4_000)))),
        "txt": (corpus, text("", "{1:.2f}\t{2:.2f}\t{3:.2f}" + "\t0" * 53 + "\n")),
        "ema2wav": (corpus, text("Time,jaw_x,jaw_y,jaw_y-vel\n", "{},{},{},{}\n")),
        "ssff": (corpus, ssff_file({"jaw": track[:, 1:3]})),
        "mngu0": (corpus, mngu0_file()),
        "xlabel": (corpus, b"separator ;\nnfields 1\n#\n 0.2 26 #\n 0.5 26 a ; x\n 1 26 #\n"),
        "textgrid": (corpus, grid()),
        "palate": (palate, b"x y\n-66 16.5\n-40 20.5\n-15 13\n-2 2\n"),
        "tokens": (tokens, grid()),
        "joined": (audio, (wav[:40] + bytes(4) + wav[44:1_000]) * 3),
        **({name: (audio, encoded(np.sin(np.arange(5_000)) / 2, name))} if name in KINDS else {}),
        "message": (message, b"audio.voice " + msgpack.packb({"rate": 16_000, "pcm": bytes(20)})),
        **{p.stem: (model, p.read_bytes()[24:]) for p in saved.glob("*.model")},
    }[name]
    read(good)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
    refused = 0
    for data in mutations(good):
        try:
            read(data)
        except InputError as error:
            assert len(str(error).splitlines()) == 1
            refused += 1
    print(refused)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
