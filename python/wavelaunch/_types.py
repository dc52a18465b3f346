"""The types that Kernel Tuner's interface passes around."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FileName: TypeAlias = str | PathLike[str]
# A configuration's value for each parameter.
Params: TypeAlias = dict[str, Any]
# A configuration as the position of each value in its parameter's list.
Positions: TypeAlias = Sequence[int]
# A configuration with what was measured of it.
Result: TypeAlias = dict[str, Any]

Size: TypeAlias = int | np.integer[Any] | str
ProblemSize: TypeAlias = Size | Sequence[Size] | Callable[[Params], Size | Sequence[Size]]
Divisor: TypeAlias = Size | Callable[[Params], float] | Sequence["Divisor"]
OneSource: TypeAlias = FileName | Callable[[Params], str]
KernelSource: TypeAlias = OneSource | Sequence[OneSource]
Restriction: TypeAlias = str | Callable[..., object]
Metrics: TypeAlias = Mapping[str, str | Callable[[Result], Any]]
