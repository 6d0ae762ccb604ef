"""The pictures that a command writes."""

from collections.abc import Sequence
from pathlib import Path

from stream_inv.evaluation.plots import check_plotting
from stream_inv.files import check_outputs, check_writable


def check_plots(
    paths: Sequence[Path], inputs: Sequence[Path | None], command: str, force: bool
) -> None:
    def is_earlier_plot(path: Path) -> bool:
        """Each names the command as its creator."""
        return path.stat().st_size < 2**26 and f"stream-inv {command}".encode() in path.read_bytes()

    check_plotting(paths[0])
    check_outputs(paths, inputs, command, is_earlier_plot, force)
    check_writable(paths[0])
