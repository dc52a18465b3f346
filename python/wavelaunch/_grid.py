"""The group and the grid of a configuration, by Kernel Tuner's rules. Sizes have x first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from wavelaunch._expressions import calculate
from wavelaunch._types import Divisor, Params, ProblemSize

_USUAL_NAMES = ["block_size_x", "block_size_y", "block_size_z"]
_USUAL_SIDES = [256, 1, 1]


def side_names(given: Sequence[str] | None, parameters: Iterable[str]) -> list[str]:
    """The parameters that are a group's sides. The usual names count in any case, as `BLOCK_SIZE_X`."""
    names = list(given or [])
    if isinstance(given, str) or len(names) > 3 or not all(isinstance(name, str) for name in names):
        raise ValueError(f"block_size_names must be a list of up to three names, and it is {given!r}")
    # Of two spellings, the one in lower case is sorted last.
    spelt = {} if given else {name.lower(): name for name in sorted(parameters)}
    return names + [spelt.get(name, name) for name in _USUAL_NAMES[len(names) :]]


@dataclass
class Grid:
    problem_size: ProblemSize
    divisors: tuple[Divisor | None, Divisor | None, Divisor | None]
    names: list[str]
    smem_args: Mapping[str, Any] | None

    def __post_init__(self) -> None:
        if unknown := set(self.smem_args or ()) - {"size"}:
            raise ValueError(f"smem_args has only 'size', and no {unknown.pop()!r}")

    def group_size(self, params: Params) -> list[int]:
        sides = zip(self.names, _USUAL_SIDES, strict=True)
        return [_size(name, params.get(name, usual), params) for name, usual in sides]

    def group_count(self, params: Params) -> list[int]:
        extents = self.problem_size(params) if callable(self.problem_size) else self.problem_size
        listed = np.ravel(np.array(extents, dtype=object)).tolist()
        if not 1 <= len(listed) <= 3:
            raise ValueError(f"problem_size must have from one to three axes, and it is {extents!r}")
        counts = []
        for axis, (extent, divisor) in enumerate(zip([*listed, 1, 1], self.divisors, strict=False)):
            step = _divisor(params.get(self.names[axis], 1) if divisor is None else divisor, params)
            if step <= 0:
                raise ValueError(f"grid_div_{'xyz'[axis]} is {step} for {params}, and must be above 0")
            counts.append(math.ceil(_size("problem_size", extent, params) / step))
        return counts

    def shared_bytes(self, params: Params) -> int | None:
        size = (self.smem_args or {}).get("size")
        return None if size is None else _size("smem_args", size(params) if callable(size) else size, params)


def _size(what: str, size: object, params: Params) -> int:
    number = int(calculate(size, params)) if isinstance(size, str) else size
    if not isinstance(number, int | float | np.integer | np.floating) or number < 0 or number % 1 != 0:
        raise ValueError(f"{what} needs a whole number of 0 or more, and {size!r} does not give one")
    return int(number)


def _divisor(divisor: Divisor | float, params: Params) -> Fraction:
    if isinstance(divisor, str):
        return Fraction(int(calculate(divisor, params)))
    if callable(divisor):
        return _divisor(divisor(params), params)
    if isinstance(divisor, Iterable):
        return math.prod((_divisor(factor, params) for factor in divisor), start=Fraction(1))
    return Fraction(float(divisor))
