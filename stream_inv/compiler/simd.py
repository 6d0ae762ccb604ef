"""`panels.multiply` in explicit vectors, which LLVM fits to each processor.

Left to itself the compiler neither keeps a tile of sums in registers nor finds the instruction
that multiplies and adds pairs of 16-bit integers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from stream_inv.compiler.machine_code import processor
from stream_inv.compiler.panels import PANEL, multiply

_WIDE = "+avx512bw" in processor()[1]
_LANES = 16 if _WIDE else 8
_TALL = 4  # rows that share each load of the weights
_TALL_COLUMNS = PANEL if _WIDE else 16  # as many as leave their sums in registers
_INDEX, _INT = ir.IntType(64), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(_INT, _LANES)


@type_callable(multiply)
def _signature(_: Any) -> Any:
    return lambda rows, panels, out: types.none


@lower_builtin(multiply, types.Array, types.Array, types.Array)
def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    product = _Product(context, builder, signature.args, arguments)
    height, count = (product.length(array, 0) for array in (product.rows, product.panels))
    tall = builder.and_(height, _INDEX(-_TALL))
    with cgutils.for_range(builder, count) as panel:
        with cgutils.for_range_slice(builder, _INDEX(0), tall, _INDEX(_TALL)) as (row, _):
            for column in range(0, PANEL, _TALL_COLUMNS):
                product.tile(panel.index, row, _TALL, range(column, column + _TALL_COLUMNS, _LANES))
        with cgutils.for_range_slice(builder, tall, height, _INDEX(1)) as (row, _):
            product.tile(panel.index, row, 1, range(0, PANEL, _LANES))
    return context.get_dummy_value()


class _Product:
    def __init__(self, context: Any, builder: Any, kinds: Any, arguments: Any) -> None:
        self._builder, self._integer = builder, kinds[1].dtype == types.int8
        self.rows, self.panels, self._out = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(kinds, arguments, strict=True)
        )

    def length(self, array: Any, axis: int) -> Any:
        return self._builder.extract_value(array.shape, axis)

    def tile(self, panel: Any, first_row: Any, height: int, columns: range) -> None:
        """Some rows by some columns of one panel, summed over every step."""
        builder, together = self._builder, 2 if self._integer else 1
        rows = [builder.add(first_row, _INDEX(offset)) for offset in range(height)]
        zero = (_INTS if self._integer else _FLOATS)(None)
        sums = [[cgutils.alloca_once_value(builder, zero) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, self.length(self.panels, 1)) as step:
            weights = [
                self._weights(self._at(self.panels, panel, step.index, _INDEX(column * together)))
                for column in columns
            ]
            for row, row_sums in zip(rows, sums, strict=True):
                at = self._at(self.rows, row, builder.mul(step.index, _INDEX(together)))
                inputs = self._inputs(at)
                for weight, total in zip(weights, row_sums, strict=True):
                    builder.store(self._multiply_add(inputs, weight, builder.load(total)), total)
        for row, row_sums in zip(rows, sums, strict=True):
            for column, total in zip(columns, map(builder.load, row_sums), strict=True):
                place = builder.add(builder.mul(panel, _INDEX(PANEL)), _INDEX(column))
                target = builder.bitcast(self._at(self._out, row, place), _FLOATS.as_pointer())
                builder.store(builder.sitofp(total, _FLOATS) if self._integer else total, target, 4)

    def _at(self, array: Any, *indices: Any) -> Any:
        builder, offset = self._builder, indices[0]
        for axis, index in enumerate(indices[1:], 1):
            offset = builder.add(builder.mul(offset, self.length(array, axis)), index)
        return builder.gep(array.data, [offset])

    def _load(self, pointer: Any, kind: Any) -> Any:
        return self._builder.load(self._builder.bitcast(pointer, kind.as_pointer()), align=1)

    def _weights(self, pointer: Any) -> Any:
        if not self._integer:
            return self._load(pointer, _FLOATS)
        return self._widen(self._load(pointer, ir.VectorType(ir.IntType(8), 2 * _LANES)))

    def _inputs(self, pointer: Any) -> Any:
        """One float, or one pair of integers, in every lane."""
        vector = _INTS if self._integer else _FLOATS
        one = self._builder.insert_element(
            vector(None), self._load(pointer, vector.element), _INT(0)
        )
        every = self._builder.shuffle_vector(one, one, _INTS(None))
        if not self._integer:
            return every
        return self._widen(self._builder.bitcast(every, ir.VectorType(ir.IntType(16), 2 * _LANES)))

    def _widen(self, pairs: Any) -> Any:
        return self._builder.sext(pairs, ir.VectorType(_INT, 2 * _LANES))

    def _multiply_add(self, inputs: Any, weights: Any, total: Any) -> Any:
        builder = self._builder
        if not self._integer:
            product = builder.fmul(inputs, weights, flags=["contract"])
            return builder.fadd(product, total, flags=["contract"])
        products = builder.mul(inputs, weights)
        even, odd = (
            builder.shuffle_vector(products, products, _INTS(list(range(side, 2 * _LANES, 2))))
            for side in (0, 1)
        )
        return builder.add(total, builder.add(even, odd))
