"""Jobs on a Dask cluster. Its scheduler gives the jobs of a worker that dies to another."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import Any

from stream_inv.drivers.ledger import program_digest
from stream_inv.errors import InputError, import_extra


def run_on_cluster[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], address: str, notice: Callable[[str], None]
) -> Iterator[tuple[Job, Result | Exception]]:
    """Results as they come, or for a job that the cluster gave up, the reason."""
    distributed = import_extra("distributed", "dask")
    for name in ("distributed", "distributed.client"):  # each fault gets one line, not a traceback
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        client = distributed.Client(address, set_as_default=False)
    except OSError, ValueError, TypeError:
        raise InputError(f"no Dask scheduler answers at {address}") from None
    with client:
        if not client.nthreads():
            notice(f"waiting for a worker to join {address}")
        # A task, unlike scattered data, can be made again when the worker that held it dies.
        packed = client.submit(bytes, pickle.dumps(work), pure=False)
        parcels = list(map(pickle.dumps, jobs))  # or Dask would look into them
        futures = client.map(_run, parcels, work=packed, program=program_digest(), pure=False)
        waiting = dict(zip(futures, jobs, strict=True))
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except CancelledError:
                raise InputError(f"the scheduler at {address} has gone") from None
            except InputError:
                raise
            except distributed.KilledWorker:
                result = RuntimeError("every worker that took it died")
            except Exception as error:
                result = RuntimeError(f"the cluster failed on it: {error!r}")
            future.release()  # or the job would be done again if its worker died later
            yield waiting[future], result


def _run(job: bytes, work: bytes, program: bytes) -> Any:
    if program != program_digest():
        raise InputError("a worker has another version of stream-inv; install this one there")
    return _unpacked(work)(pickle.loads(job))


@lru_cache(maxsize=2)
def _unpacked(work: bytes) -> Any:
    """Once in each process, so that its jobs share the model."""
    return pickle.loads(work)
