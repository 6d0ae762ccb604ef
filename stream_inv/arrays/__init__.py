"""Array types, and the linear algebra that every layer above shares."""

from stream_inv.arrays.affine import Affine
from stream_inv.arrays.basics import Array, known_rows, require

__all__ = ["Affine", "Array", "known_rows", "require"]
