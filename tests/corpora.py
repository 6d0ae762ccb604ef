"""Changed copies of the small corpus."""

import numpy as np


def rewritten(source, target, change=lambda table: table, rename=str, only="*"):
    """`change` takes and returns a track as (rows, time and channels)."""
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted(source.glob("*.csv")):
        header, table = path.read_text().split()[0], np.loadtxt(path, delimiter=",", skiprows=1)
        table, stem = change(table) if path.match(only) else table, target / rename(path.stem)
        np.savetxt(stem.with_suffix(".csv"), table, "%.4f", ",", header=header, comments="")
        stem.with_suffix(".wav").write_bytes(path.with_suffix(".wav").read_bytes())
    return target
