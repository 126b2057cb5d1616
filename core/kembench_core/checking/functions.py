"""Makes inputs for a single function, lays out its arguments, and compares its outputs.

Values are arrays with a row for each call, one array for each input or output of a signature.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kembench_core.checking.kem import KemFault
from kembench_core.vocabulary.signatures import MOST_BYTES, RESULT, Argument, Range, Signature

Values = list[NDArray[Any]]

FENCE_BYTES = 64
_PERIODS = (1, 2, 4, 8, 16, 32, 64, 128)
_CORNERS, _MIXED = 16, 6
_SHOWN = 4


def _blocks(
    one: Argument, number: int, ends: Sequence[int], sweep: int, seed: int
) -> Iterator[NDArray[Any]]:
    """Give the rows of one input. `ends` says which end of its range it takes in each corner."""
    (low, high), n = one.range or one.limits, one.count
    fixed, chance = np.random.default_rng(number), np.random.default_rng([seed, number])
    both = np.array([low, high], one.dtype)
    notable = [min(max(x, low), high) for x in (0, low, low + 1, -1, 1, high - 1, high)]
    near = np.array(notable, one.dtype)
    yield np.repeat(np.append(near[:1], both[list(ends)])[:, None], n, axis=1)
    yield np.array([both[(np.arange(n) // period + number) % 2] for period in _PERIODS])
    yield from (chance.choice(values, (_MIXED, n)) for values in (both, near))
    yield chance.integers(low, high, (min(sweep, 256) // 2, n), one.dtype, endpoint=True)
    if high - low < sweep * n:  # then every value occurs
        every = np.arange(low, high + 1, dtype=one.dtype)
        yield fixed.permutation(np.resize(every, sweep * n)).reshape(sweep, n)
    else:
        yield fixed.integers(low, high, (sweep, n), one.dtype, endpoint=True)


def make_inputs(signature: Signature, sweep: int, seed: int) -> Values:
    """Give extreme rows, random ones, and last `sweep` random ones that no seed changes.

    The extremes are zero, the corners of the ranges, and their two ends in runs and at random.
    """
    inputs = signature.inputs
    corners = [(1,) * len(inputs), *islice(product((0, 1), repeat=len(inputs)), _CORNERS)]
    ends = zip(*dict.fromkeys(corners), strict=True)
    return [
        np.vstack(list(_blocks(one, number, next(ends), sweep, seed)))
        for number, one in enumerate(inputs)
    ]


def fenced_offsets(signature: Signature) -> tuple[dict[str, int], int]:
    """Give the place of each argument of a user's function, and the length of them all.

    An array is aligned to 64 bytes, and has at least that many on either side.
    """
    offsets, end = {}, 0
    for one in sorted(signature.arguments, key=lambda one: one.role in ("input", "output")):
        is_array = one.role in ("input", "output")
        offsets[one.name] = max(end + 63 & -64, FENCE_BYTES) if is_array else end
        end = offsets[one.name] + (one.count * one.width + FENCE_BYTES if is_array else 8)
    return offsets, end + 7 & -8


@dataclass
class Operands:
    """How a signature's values travel to a kernel and back.

    A table's kernel takes as much of the inputs, one after the other, as it has room for. A user's
    function works in a `fenced` image of all its arguments, and the whole image comes back.
    """

    signature: Signature
    input_bytes: int
    fenced: bool

    def _spans(self, arguments: list[Argument]) -> dict[Argument, slice]:
        spans, end = {}, 0
        for one in arguments:
            start = fenced_offsets(self.signature)[0][one.name] if self.fenced else end
            spans[one] = slice(start, end := start + one.count * one.width)
        return spans

    def encode(self, inputs: Values, noise: int) -> list[bytes]:
        """`noise` picks the bytes of the fences, on which no output may depend."""
        rows = np.zeros((len(inputs[0]), self.input_bytes), np.uint8)
        if self.fenced:
            rows[:] = np.random.default_rng(noise).integers(0, 256, self.input_bytes)
        spans = self._spans(self.signature.inputs)
        for (one, span), values in zip(spans.items(), inputs, strict=True):
            data = np.ascontiguousarray(values, one.dtype).view(np.uint8)
            rows[:, span] = data[:, : max(self.input_bytes - span.start, 0)]
        return [row.tobytes() for row in rows]

    def decode(self, name: str, given: Sequence[bytes], returned: Sequence[bytes]) -> Values:
        """Read the outputs. It raises `KemFault` if a function has written anywhere else."""
        before, after = (
            np.frombuffer(b"".join(x), np.uint8).reshape(len(x), -1) for x in (given, returned)
        )
        spans, length = self._spans(self.signature.outputs), after.shape[1]
        if (needed := max(span.stop for span in spans.values())) > length:
            raise KemFault(f"{name} gives {length} bytes, and {self.signature} has {needed}.")
        if self.fenced:
            changed = (before != after).any(axis=0)
            for span in spans.values():
                changed[span] = False
            if changed.any():
                raise KemFault(f"{name} writes {self._place(int(changed.argmax()))}.")
        return [after[:, span].copy().view(one.dtype) for one, span in spans.items()]

    def _place(self, offset: int) -> str:
        spans = self._spans([one for one in self.signature.inputs if one.role != "value"])
        one = min(spans, key=lambda a: max(spans[a].start - offset, offset - spans[a].stop))
        index = (offset - spans[one].start) // one.width
        why = "is const" if 0 <= index < one.count else f"has {one.count} elements"
        return f"to {one.name}[{index}], and {one.name} {why}"


def _comparable(values: NDArray[Any], modulo: int | None) -> NDArray[Any]:
    is_wide = values.dtype == np.uint64 or (modulo or 0) >= 1 << 63
    exact = values.astype(object if is_wide else np.int64)
    return exact % modulo if modulo else exact


def _reordering(expected: NDArray[Any], found: NDArray[Any]) -> NDArray[np.intp]:
    """Give the column of `found` for each expected one. With no equal one, it is the most alike."""
    free: dict[tuple[int, ...], list[int]] = {}
    for at, column in enumerate(found.T.tolist()):
        free.setdefault(tuple(column), []).append(at)
    order = [equal.pop(0) if (equal := free.get(tuple(c))) else -1 for c in expected.T.tolist()]
    if -1 in order:
        left = [at for columns in free.values() for at in columns]
        first = order.index(-1)
        alike = (found[:, left] == expected[:, [first]]).sum(axis=0).argmax()
        order[first:] = [left[alike]]
    return np.array(order)


@dataclass
class Trial:
    """What one function made of the inputs."""

    operands: Operands
    inputs: Values
    outputs: Values
    leaks: bool = False

    @property
    def signature(self) -> Signature:
        return self.operands.signature

    def mismatch(self, expected: Values) -> str | None:
        """Describe the first output that differs, and on further lines give its whole input."""
        signature = self.signature
        for one, ours, theirs in zip(signature.outputs, self.outputs, expected, strict=True):
            ours = ours[: len(theirs)]
            own, other = (_comparable(values, signature.modulo) for values in (ours, theirs))
            order = _reordering(other, own) if signature.any_order else np.arange(one.count)
            if len(unequal := np.argwhere(own[:, order] != other[:, : len(order)])):
                row, index = unequal[0].tolist()
                at = int(order[index])
                place = "the result" if one.name == RESULT else f"{one.name}[{at}]"
                how = f" modulo {signature.modulo}" * bool(signature.modulo)
                how += f" (its index {index})" * signature.any_order
                near = ", ".join(self._shown(row, index, _SHOWN))
                found = f"{place} is {ours[row, at]}, not {theirs[row, index]}{how}, for {near}."
                return "\n".join([found, *self._shown(row, 0, MOST_BYTES)])
        return None

    def _shown(self, row: int, start: int, most: int) -> Iterator[str]:
        for one, values in zip(self.signature.inputs, self.inputs, strict=True):
            first = start if start < one.count else 0
            text = ", ".join(map(str, values[row, first : first + most].tolist()))
            text = f"[{first}] = " * bool(first) + text + ", ..." * (first + most < one.count)
            yield f"{one.name} = {text if one.role == 'value' else f'{{{text}}}'}"

    @property
    def reached(self) -> dict[str, Range]:
        pairs = zip(self.signature.outputs, self.outputs, strict=True)
        return {one.name: (int(values.min()), int(values.max())) for one, values in pairs}
