"""Small files in the real formats' layouts."""

import io

import numpy as np
import soundfile
from scipy.io import savemat

from stream_inv.anatomy import REST


def wiggle(time):
    return 3 * np.sin(2 * np.pi * 2.3 * time)[:, None]


def mocha_files():
    time, names = np.arange(500) / 500, []
    columns = [time, np.ones(500)]
    points = dict(zip("ul ll li tt tb td v".split(), REST.reshape(-1, 2), strict=True))
    for sensor, (x, y) in reversed(
        (points | {"ui": (0, 0), "bn": (0, 50), "****": (0, 0)}).items()
    ):
        names += [sensor if "*" in sensor else f"{sensor}_{axis} " for axis in "xy"]
        columns += [-100 * (x + wiggle(time)[:, 0]), 100 * (y + wiggle(time)[:, 0])]
    header = "EST_File Track\nDataType binary\nByteOrder 01\nNumFrames 500\nNumChannels 20\n"
    header += "".join(f"Channel_{index} {name}\n" for index, name in enumerate(names))
    track = f"{header}EST_Header_End\n".encode() + np.column_stack(columns).astype("<f4").tobytes()
    audio = io.BytesIO()
    soundfile.write(audio, np.random.default_rng(0).normal(0, 0.1, 20_800), 16_000, format="NIST")
    kinds = {
        "ema": track + b"\n",
        "wav": audio.getvalue(),
        "lar": audio.getvalue(),
        "epg": bytes(99),
        "lab": b"0 0.1 sil\n0.1 0.195 breath\n0.195 0.795 a\n0.795 1.3 sil\n",
    }
    return {f"fsew0_00{n}.{kind}": content for n in (1, 2) for kind, content in kinds.items()}


def mview_file(audio, compressed=False):
    """As in HPRC, with a sensor on the tongue's rear and two phones."""
    time = np.arange(len(audio) // 160) / 100
    entries = [("TR", 100, wiggle(time) + np.arange(6)), ("AUDIO", 16_000, audio)]
    fields = [(field, object) for field in ("NAME", "SRATE", "SIGNAL", "PHONES")]
    phones = np.array([("a", [0, 0.1]), ("sp", [0.1, 2])], [("LABEL", object), ("OFFS", object)])
    struct = np.array([(*entry, phones) for entry in entries], fields)
    savemat(file := io.BytesIO(), {"a": struct}, do_compression=compressed)
    return file.getvalue()


def est_file(names, rows, *header):
    lines = ["EST_File Track", "DataType binary", "ByteOrder 01", f"NumFrames {len(rows)}", *header]
    lines += [f"NumChannels {len(names)}", *(f"Channel_{i} {n}" for i, n in enumerate(names))]
    return "\n".join([*lines, "EST_Header_End\n"]).encode() + rows.astype("<f4").tobytes()


def mngu0_file():
    """The nominal tract in centimetres, with x to the side, y back and z up."""
    time, columns = np.arange(200) / 200, {}
    sensors = "upperlip lowerlip jaw T1 T2 T3 ref".split()
    for sensor, (x, y) in zip(sensors, REST.reshape(-1, 2), strict=True):
        lateral, back, up = (np.array([1, -x, y]) + [0, -1, 1] * wiggle(time)).T / 10
        fields = {"px": lateral, "py": back, "pz": up, "ox": time, "oz": time, "rms": time}
        columns |= {f"{sensor}_{field}": values for field, values in fields.items()}
    rows = np.column_stack([time, np.ones(200), *columns.values()])
    return est_file(list(columns), rows, "BreaksPresent true")


def ssff_file(columns, machine="IBM-PC", start=0.0):
    lines = ["SSFF -- (c) SHLRC", f"Machine {machine}", "Record_Freq 100.0", f"Start_Time {start}"]
    lines += [f"Column {name} FLOAT {values.shape[1]}" for name, values in columns.items()]
    rows = np.hstack(list(columns.values())).astype(">f4" if machine == "SPARC" else "<f4")
    return "\n".join([*lines, "Original_Freq DOUBLE 1.0", "-" * 17, ""]).encode() + rows.tobytes()
