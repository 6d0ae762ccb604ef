import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_inv.sinks.binary_tables import npy_header
from stream_inv.sinks.columns import Columns
from stream_inv.sinks.csv_table import CsvTable
from stream_inv.sinks.protocol import Movement


@given(
    rows=st.sampled_from([1, 15, 16, 600]),
    scale=st.sampled_from([1e-4, 1, 250, 1e7]),
    start=st.sampled_from([0, 10**12]),
    odd=st.sampled_from([0.0, -0.0, 9.99996, -998.99999, 999.99996, -1e-9]),
    seed=st.integers(0, 99),
)
def test_csv_is_what_python_would_print(rows, scale, start, odd, seed):
    random, file = np.random.default_rng(seed), io.BytesIO()
    position, std = random.normal(0, scale, (2, rows, 2))
    position[0, 0], speech = odd, random.random(rows) < 0.5
    times = range(start, start + 6_000 * rows, 6_000)
    CsvTable(file, Columns(["a", "b"]), True).write(Movement(times, position, std, speech))
    expected = [
        ",".join([f"{time / 1e6:.6f}", *(f"{value:.4f}" for value in values), str(int(flag))])
        for time, values, flag in zip(times, np.hstack([position, std]), speech, strict=True)
    ]
    assert file.getvalue().decode().split("\n") == ["time,a,b,a_std,b_std,speech", *expected, ""]


@pytest.mark.parametrize("names", [["time"], ["time", "zunge_ü", "舌"]])
def test_numpy_reads_a_header_whose_length_never_changes(names):
    headers = {rows: npy_header(names, rows) for rows in (0, 9, 10, 10**15)}
    assert len({len(header) for header in headers.values()}) == 1 and len(headers[0]) % 64 == 0
    table = np.load(io.BytesIO(headers[9] + bytes(9 * 8 * len(names))))
    assert table.shape == (9,) and list(table.dtype.names) == names
