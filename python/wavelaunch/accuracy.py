"""Arguments that depend on a parameter, such as in their precision, and the error of an output."""

import re
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from wavelaunch import _arrays
from wavelaunch._expressions import evaluate
from wavelaunch._types import Array, Params
from wavelaunch.observers.observer import OutputObserver

__all__ = ["AccuracyObserver", "Tunable", "TunablePrecision", "error_metric_from_name"]

_Key = str | Callable[[Params], Any]
_Metric = Callable[[Array, Array], Any]


class Tunable(UserDict[Any, Any]):
    """An argument that is one of `arrays`, as a parameter, an expression or a function picks."""

    def __init__(self, param_key: _Key, arrays: Mapping[Any, Any] | Sequence[Any]) -> None:
        super().__init__(arrays if isinstance(arrays, Mapping) else dict(enumerate(arrays)))
        self.param_key = param_key

    def select_for_configuration(self, params: Params) -> Any:
        key = self.param_key
        option = key(params) if callable(key) else params[key] if key in params else evaluate(key, params)
        if option not in self:
            raise KeyError(f"{key!r} is {option!r}, and there are arrays only for {list(self)}")
        return _arrays.select(self[option], params)

    def __call__(self, params: Params) -> Any:
        return self.select_for_configuration(params)


class TunablePrecision(Tunable):
    """An array, or a scalar, as the type of float that a parameter names.

    The names are `half`, `bfloat16`, `float` and `double`, with their usual other spellings such as
    `__nv_bfloat16`, unless `dtypes` has others. A copy is made only for a precision that is used.
    """

    def __init__(
        self, param_key: _Key, array: Any, dtypes: Mapping[Any, Any] | Sequence[Any] | None = None
    ) -> None:
        super().__init__(param_key, {})
        self._original = array
        self._dtypes = (
            dtypes if isinstance(dtypes, Mapping) else {name: name for name in dtypes or _PRECISIONS}
        )

    def __contains__(self, key: object) -> bool:
        return key in self._dtypes or key in self.data

    def __iter__(self) -> Any:
        return iter({**self._dtypes, **self.data})

    def __len__(self) -> int:
        return len({**self._dtypes, **self.data})

    def __missing__(self, key: Any) -> Any:
        name = self._dtypes[key]
        dtype = _PRECISIONS.get(name.lower() if isinstance(name, str) else name, name)
        original = (
            self._original if isinstance(self._original, np.generic) else _arrays.to_numpy(self._original)
        )
        self[key] = original.astype(_arrays.bfloat16() if dtype == "bfloat16" else dtype, copy=False)
        return self[key]


_PRECISIONS: dict[Any, str] = {
    **dict.fromkeys(["bfloat16", "bf16", "__nv_bfloat16", "nv_bfloat16", "__bf16", "kbfloat16"], "bfloat16"),
    **dict.fromkeys(["half", "__half", "f16", "float16", "_Float16", "_float16", "khalf", 16], "float16"),
    **dict.fromkeys(["float", "single", "f32", "float32", "kfloat", 32], "float32"),
    **dict.fromkeys(["double", "f64", "float64", "kdouble", 64], "float64"),
}

_SHORT_WORDS = {"average": "mean", "avg": "mean", "max": "maximum", "sq": "squared", "square": "squared"}
_SHORT_WORDS |= {"abs": "absolute", "log": "logarithmic", "rel": "relative"}
_LONG_NAMES = {
    "mean squared": "mse",
    "root mean squared": "rmse",
    "normalized root mean squared": "nrmse",
    "absolute": "mae",
    "mean absolute": "mae",
    "relative": "mre",
    "mean relative": "mre",
    "root mean squared relative": "rmsre",
    "mean absolute logarithmic": "male",
    "root mean squared logarithmic": "rmsle",
    "maximum absolute": "maximum",
}


def error_metric_from_name(user_key: str, EPS: float = 1e-8) -> _Metric:
    """A function of an answer and an output, by a name such as `"RMSE"` or `"max relative error"`.

    `EPS` keeps a relative or logarithmic error finite where the answer is zero.
    """

    def root_mean_square(errors: Array) -> Any:
        return np.sqrt(np.mean(errors**2))

    def relative(answer: Array, output: Array) -> Any:
        return abs(answer - output) / np.maximum(abs(answer), EPS)

    def logarithmic(answer: Array, output: Array) -> Any:
        return abs(np.log10(answer + EPS) - np.log10(output + EPS))

    metrics: dict[str, _Metric] = {
        "mse": lambda a, b: np.mean(abs(a - b) ** 2),
        "rmse": lambda a, b: root_mean_square(abs(a - b)),
        "nrmse": lambda a, b: root_mean_square(abs(a - b)) / root_mean_square(abs(a)),
        "mae": lambda a, b: np.mean(abs(a - b)),
        "mre": lambda a, b: np.mean(relative(a, b)),
        "rmsre": lambda a, b: root_mean_square(relative(a, b)),
        "male": lambda a, b: np.mean(logarithmic(a, b)),
        "rmsle": lambda a, b: root_mean_square(logarithmic(a, b)),
        "maximum": lambda a, b: np.max(abs(a - b)),
        "maximum relative": lambda a, b: np.max(relative(a, b)),
    }
    words = [
        _SHORT_WORDS.get(word, word) for word in re.findall("[a-z]+", user_key.lower()) if word != "error"
    ]
    name = _LONG_NAMES.get(" ".join(words), " ".join(words))
    if name not in metrics:
        raise ValueError(f"{user_key!r} is not an error metric; use one of {', '.join(metrics)}")
    return lambda answer, output: float(metrics[name](_wide(answer), _wide(output)))


def _wide(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False).ravel()


class AccuracyObserver(OutputObserver):
    """Adds `key` to each result: the largest error among the outputs that have an answer.

    `metric` is a function of an answer and an output, or a name for `error_metric_from_name`.
    """

    def __init__(
        self, metric: str | _Metric | None = None, key: str = "error", *, atol: float = 1e-8
    ) -> None:
        self.metric = metric if callable(metric) else error_metric_from_name(metric or "rmse", atol)
        self.key = key
        self.result: Any = None

    def process_output(self, answer: list[Array | None] | None, output: list[Array | None]) -> None:
        pairs = [
            (a, b) for a, b in zip(answer or [], output, strict=False) if a is not None and b is not None
        ]
        if not pairs:
            raise ValueError("an AccuracyObserver needs an `answer` for some array")
        # Unlike Python's `max`, this does not pass over a NaN.
        self.result = np.max([self.metric(*pair) for pair in pairs]).item()

    def get_results(self) -> dict[str, Any]:
        return {self.key: self.result}
