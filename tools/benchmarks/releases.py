"""The two releases that race: this checkout, and an earlier one."""

import compileall
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

# Times `push` for whoever sends it settings and chunks. It uses only what every release documents.
_CONTESTANT = """
import pickle, sys, time
from stream_inv import Inverter
inverters = {}
while request := pickle.load(sys.stdin.buffer):
    settings, chunks, pause = request
    if settings not in inverters:
        inverters[settings] = Inverter(*settings)
    push, times = inverters[settings].push, []
    for chunk in chunks:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        push(chunk)
        times.append(1e6 * (time.perf_counter() - start))
    pickle.dump(times, sys.stdout.buffer)
    sys.stdout.flush()
"""


class Release(NamedTuple):
    name: str
    folder: Path  # holds its stream_inv

    def start(self, *arguments, env=os.environ, **options):
        """Python, with this release as its stream_inv."""
        command, env = (
            [sys.executable, *map(str, arguments)],
            {**env, "PYTHONPATH": str(self.folder)},
        )
        return subprocess.Popen(command, cwd=self.folder, env=env, **options)

    @contextmanager
    def contestant(self, **variables):
        """A function from `Inverter`'s arguments, chunks and a pause to each push's µs."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.start("-c", _CONTESTANT, env=os.environ | variables, **pipes) as process:

            def times(*request):
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)

            try:
                yield times
            finally:
                process.kill()


def releases(earlier, work):
    """This one, then a copy of the earlier. Both get the bytecode that installing would give."""
    folder = work / "earlier"
    shutil.rmtree(folder, ignore_errors=True)
    if Path(earlier).is_dir():
        shutil.copytree(Path(earlier, "stream_inv"), folder / "stream_inv")
    else:
        archive = work / "earlier.zip"
        subprocess.run(
            ["git", "archive", "-o", archive, earlier, "stream_inv"], cwd=ROOT, check=True
        )
        shutil.unpack_archive(archive, folder)
    both = [Release("Now", ROOT), Release("Earlier", folder)]
    for release in both:
        compileall.compile_dir(release.folder / "stream_inv", quiet=1)
    return both
