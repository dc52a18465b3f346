"""A script's `answer` and `verify`.

A worker compares an output with its answer itself wherever that gives what `numpy.allclose` would,
which spares sending the output back. It is stricter in one way: large integers get no relative tolerance.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wavelaunch._arrays import Staged, is_array, select, to_numpy
from wavelaunch._types import Array, Params

# That of `numpy.allclose`.
RELATIVE_TOLERANCE = 1e-5


@dataclass
class Verification:
    answer: Any = None
    atol: Any = 1e-6
    verify: Callable[..., object] | None = None
    # With an observer of outputs, the answer is only what errors are measured against.
    is_observed: bool = False
    _converted: dict[int, tuple[object, Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.verify is None and (self.atol is None or not np.all(np.asarray(self.atol) >= 0)):
            raise ValueError(f"atol must be a number of 0 or more, and it is {self.atol!r}")
        if self.verify is not None and not callable(self.verify):
            raise TypeError("verify must be a function of the answer and the outputs")

    @property
    def rejects_nothing(self) -> bool:
        return self.answer is None and self.verify is None

    def answers(self, arguments: Sequence[Any], params: Params) -> list[Array | None] | None:
        """One for each argument, unless there is no `answer`."""
        if self.answer is None:
            return None
        given = select(self.answer, params)
        if not isinstance(given, list | tuple) or len(given) != len(arguments):
            raise TypeError(
                f"answer must be a list with an array or None for each of {len(arguments)} arguments"
            )
        return [None if one is None else self._as_array(select(one, params)) for one in given]

    def _as_array(self, answer: object) -> Array:
        if id(answer) not in self._converted:
            self._converted[id(answer)] = (answer, to_numpy(answer))
        return self._converted[id(answer)][1]

    def is_for_a_worker(self, position: int, argument: Any, staged: Staged, answer: Array) -> bool:
        if self.verify or self.is_observed:
            return False
        if not is_array(argument):
            raise TypeError(f"argument {position} is a scalar, so its answer must be None")
        if answer.size != np.prod(staged.shape):
            raise ValueError(
                f"argument {position} has the shape {staged.shape}, and its answer {answer.shape}"
            )
        if np.ndim(self.atol) or np.isinf(self.atol):
            return False
        # A worker wants integers to be exact.
        is_alike = staged.dtype.kind == "f" or (staged.dtype.kind in "biu" and self.atol < 1)
        return answer.dtype == staged.dtype and is_alike and staged.dtype.itemsize <= 8

    def passes(self, answers: list[Array | None] | None, outputs: list[Array | None]) -> bool:
        if self.verify:
            takes_atol = "atol" in inspect.signature(self.verify).parameters
            return bool(self.verify(answers, outputs, **({"atol": self.atol} if takes_atol else {})))
        if self.is_observed or answers is None:
            return True
        pairs = zip(answers, outputs, strict=True)
        return all(self._is_close(*pair) for pair in pairs if pair[0] is not None and pair[1] is not None)

    def _is_close(self, answer: Any, output: Any) -> bool:
        answer, output = answer.ravel(), output.ravel()
        if output.dtype.fields:
            return all(self._is_close(answer[name], output[name]) for name in output.dtype.fields)
        if output.dtype.name == "bfloat16":
            answer, output = answer.astype(np.float64), output.astype(np.float64)
        return bool(np.allclose(answer, output, RELATIVE_TOLERANCE, self.atol, equal_nan=True))
