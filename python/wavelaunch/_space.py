"""A script's parameters and restrictions, as the tuner's space."""

import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from wavelaunch import _native
from wavelaunch._expressions import evaluate
from wavelaunch._types import Params, Positions, Restriction

_RESERVED = ("grid_size_x", "grid_size_y", "grid_size_z", "time", "times")


def plain(value: object) -> bool | int | float | str:
    """A value as the tuner keeps it. It prints as the value does, which is what a cache goes by."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, float | np.floating) and math.isfinite(value):
        return float(str(value))
    return str(value)


class Parameters:
    """Each parameter's values, with no repeats."""

    def __init__(self, tune_params: Mapping[str, Iterable[Any]]) -> None:
        if not isinstance(tune_params, Mapping):
            raise TypeError("tune_params must be a dict that has a list of values for each parameter")
        self.values: dict[str, list[Any]] = {}
        for name, values in tune_params.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise TypeError(f"tune_params[{name!r}] must be a list of values, such as [{values!r}]")
            self.values[name] = list({repr(plain(value)): value for value in values}.values())
        self.json = json.dumps({name: list(map(plain, values)) for name, values in self.values.items()})

    def params(self, config: Positions) -> Params:
        return {name: values[at] for (name, values), at in zip(self.values.items(), config, strict=True)}

    def positions(self, values: Sequence[Any]) -> list[int] | None:
        """Gives `None` if some value is not its parameter's."""
        try:
            return [own.index(value) for own, value in zip(self.values.values(), values, strict=True)]
        except ValueError:
            return None

    def space(self, restrictions: Restriction | Iterable[Restriction] | None) -> _native.Space:
        if reserved := [name for name in self.values if name in _RESERVED]:
            raise ValueError(f"a parameter cannot be named {reserved[0]!r}; rename it")
        if isinstance(restrictions, str) or not isinstance(restrictions, Iterable):
            restrictions = [] if restrictions is None else [restrictions]
        # The tuner has only the text of any other value, such as a tuple.
        simple = [name for name, values in self.values.items() if all(map(_is_simple, values))]
        texts, tests = [], []
        for restriction in restrictions:
            if isinstance(restriction, str) and _native.can_evaluate(restriction, simple):
                texts.append(restriction)
            else:
                tests.append(self._test(restriction))

        def accepts(config: Positions) -> bool:
            params = self.params(config)
            return all(test(params) for test in tests)

        return _native.Space(self.json, texts, accepts if tests else None)

    def _test(self, restriction: Restriction) -> Callable[[Params], object]:
        if isinstance(restriction, str):
            return partial(evaluate, restriction)
        if not callable(restriction) or hasattr(restriction, "preProcess"):
            kind = type(restriction).__name__
            raise TypeError(f"restrictions are strings or functions, and one is a {kind}")
        # It takes either a dict, or values: those of all the parameters in order, or those that it names.
        taken = inspect.signature(restriction).parameters.values()
        taken_names = [it.name for it in taken if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
        needed = [it.name for it in taken if it.name in taken_names and it.default is it.empty]
        is_named = set(needed) <= set(self.values)
        takes_all = len(taken_names) == len(self.values)
        if len(needed) < 2 and not (needed and is_named and takes_all):
            return restriction
        names = needed if is_named and not takes_all else list(self.values)
        return lambda params: restriction(*(params[name] for name in names))


def _is_simple(value: object) -> bool:
    return isinstance(value, str) or not isinstance(plain(value), str)
