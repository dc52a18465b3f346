"""A script's strategy, its budget and its objectives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wavelaunch import _native
from wavelaunch.strategies import BuiltIn
from wavelaunch.strategies.wrapper import OptAlg, OptAlgWrapper

# The budget of a strategy that is given none, and would otherwise go on to try everything.
_USUAL_TRIALS = 100
_USUAL_FRACTION = 0.1

_MINIMIZED = ("time", "energy", "cost", "loss")
_MAXIMIZED = ("fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s", "GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J")


@dataclass
class Steering:
    """A search is steered by one of the tuner's strategies, or else by the script's `own`."""

    name: str = "brute_force"
    own: Any = None
    options: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(strategy: Any, options: Mapping[str, Any] | None) -> "Steering":
        options = dict(options or {})
        if isinstance(strategy, OptAlg):
            strategy = OptAlgWrapper(strategy)
        if callable(getattr(strategy, "tune", None)):
            return Steering(own=strategy, options=options)
        if not isinstance(strategy, str | BuiltIn | None):
            raise TypeError(
                f"strategy is a name, or an object with a `tune` method, and this is {strategy!r}"
            )
        given = str(strategy or "brute_force")
        _native.check_strategy(given)
        # The tuner takes "Brute-Force" too, and that must get the same budget.
        steering = Steering(given.lower().replace("-", "_").replace(" ", "_"), None, options)
        known = ["max_fevals", "time_limit", "x0", "constraint_aware", *["fraction"] * steering._is_random]
        for name in options:
            if name not in known:
                raise ValueError(
                    f"strategy_options has {name!r}, which is not supported: the strategies here set such "
                    f"things themselves. They take {', '.join(known)}"
                )
        return steering

    @property
    def _is_random(self) -> bool:
        return self.name in ("random", "random_sample")

    @property
    def is_brute_force(self) -> bool:
        return self.name == "brute_force" and self.own is None

    def max_trials(self, size: int) -> int:
        most, fraction = self.options.get("max_fevals"), float(self.options.get("fraction", _USUAL_FRACTION))
        if most is not None:
            if not most >= 1:
                raise ValueError(f"max_fevals must be at least 1, and it is {most!r}")
            return int(min(most, size))
        if self._is_random:
            if not 0 < fraction <= 1:
                raise ValueError(f"fraction must be above 0 and at most 1, and it is {fraction!r}")
            return math.ceil(size * fraction)
        is_bounded = self.own or self.is_brute_force or self.max_seconds is not None
        return size if is_bounded else min(_USUAL_TRIALS, size)

    @property
    def max_seconds(self) -> float | None:
        limit = self.options.get("time_limit")
        return None if limit is None else float(limit)


def goals(
    objective: str | Sequence[str] | None,
    higher_is_better: bool | Sequence[bool] | None,
    objectives: Mapping[str, bool] | None,
) -> dict[str, bool]:
    """Each objective's name, with whether more is better."""
    if objectives:
        if not isinstance(objectives, Mapping):
            raise TypeError("objectives must be a dict that says of each name whether more is better")
        return {name: bool(is_maximized) for name, is_maximized in objectives.items()}
    names = [objective] if isinstance(objective, str) else list(objective or ["time"])
    if higher_is_better is None:
        if unknown := [name for name in names if name not in _MINIMIZED + _MAXIMIZED]:
            raise ValueError(f"the objective {unknown[0]!r} needs objective_higher_is_better")
        return {name: name in _MAXIMIZED for name in names}
    directions = higher_is_better if isinstance(higher_is_better, Sequence) else [higher_is_better]
    if len(directions) != len(names):
        raise ValueError("objective_higher_is_better needs a value for each objective")
    return dict(zip(names, map(bool, directions), strict=True))
