"""Compiles the stages with Numba, and runs the cached machine code without it.

A stage is a plain function marked `@compiled`, over arrays and `Struct` records. Python calls it
through an `@entry`. Compiled code allocates nothing: it works in buffers that the records own,
which is safe because it keeps the GIL. Nor does it check an index, so every record checks its
shapes when it is made. NUMBA_BOUNDSCHECK=1 compiles the checks in, for tests.
"""

from stream_inv.compiler.functions import compiled, entry
from stream_inv.compiler.structs import Struct

__all__ = ["Struct", "compiled", "entry"]
