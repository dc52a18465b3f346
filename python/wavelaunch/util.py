"""Helpers for a search's results."""

import json
import math
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from wavelaunch import _unsupported
from wavelaunch._types import Result


class ErrorConfig(str):
    """The `__error__` of a result. Its text is the name of its class."""

    def __new__(cls, *_: object) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)


class InvalidConfig(ErrorConfig):
    """The configuration is not in the space."""


class CompilationFailedConfig(ErrorConfig):
    """The compiler refused it."""


class RuntimeFailedConfig(ErrorConfig):
    """It did not launch, gave a wrong result, crashed or hung."""


class StopCriterionReached(Exception):
    """A search's budget is spent."""


_KINDS: list[type[ErrorConfig]] = [ErrorConfig, InvalidConfig, CompilationFailedConfig, RuntimeFailedConfig]
_ERRORS = {kind.__name__: kind for kind in _KINDS}


def error_of(result: Mapping[str, Any]) -> ErrorConfig | None:
    """How a result failed, if it did. Older caches have that in place of the time or the objective."""
    named = next((it for it in result.values() if isinstance(it, str) and it in _ERRORS), None)
    return _ERRORS[named]() if named else ErrorConfig() if "__error__" in result else None


class NpEncoder(json.JSONEncoder):
    """Writes NumPy's values as numbers and lists, and whatever else JSON lacks as its text."""

    def default(self, o: Any) -> Any:
        return o.tolist() if isinstance(o, np.generic | np.ndarray) else str(o)


def get_config_string(
    params: Mapping[str, Any], keys: Container[str] | None = None, units: Mapping[str, str] | None = None
) -> str:
    """Such as `block_size_x=128, time=0.035ms`, with only the `keys` if there are any."""

    def shown(name: str, value: Any) -> str:
        text = f"{value:.3f}" if isinstance(value, float) else str(value)
        return f"{name}={text}{(units or {}).get(name, '')}"

    return ", ".join(shown(name, value) for name, value in params.items() if not keys or name in keys)


def _cost(result: Result, objective: str, higher_is_better: bool) -> float:
    value = math.nan if "__error__" in result or result[objective] is None else float(result[objective])
    return math.inf if math.isnan(value) else -value if higher_is_better else value


def get_best_config(
    results: Sequence[Result], objective: str, objective_higher_is_better: bool = False
) -> Result:
    """A failure is the best only if all have failed."""
    return min(results, key=lambda it: (_cost(it, objective, objective_higher_is_better), "__error__" in it))


def get_pareto_results(
    results: Sequence[Result],
    objectives: Sequence[str],
    objective_higher_is_better: Sequence[bool],
    mark_optima: bool = True,
) -> list[Result]:
    """The results that no other beats in every objective. With `mark_optima`, they get `optimal=True`."""
    goals = list(zip(objectives, objective_higher_is_better, strict=True))
    passed = [result for result in results if "__error__" not in result]
    costs = np.array([[_cost(result, *goal) for goal in goals] for result in passed])
    is_beaten = [((costs <= own).all(axis=1) & (costs < own).any(axis=1)).any() for own in costs]
    front = [result for result, beaten in zip(passed, is_beaten, strict=True) if not beaten]
    for result in front if mark_optima else []:
        result["optimal"] = True
    return front


def __getattr__(name: str) -> object:
    return _unsupported.refuse_attribute(__name__, name)
