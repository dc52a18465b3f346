"""What a strategy of your own is given: a runner, its options, and a cost function to wrap them in."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wavelaunch import _native
from wavelaunch._results import Results
from wavelaunch._types import Positions, Result
from wavelaunch.searchspace import Config, Searchspace
from wavelaunch.util import InvalidConfig, StopCriterionReached

# Repeats cost none of the budget, so a strategy that finds nothing new is stopped after this many.
_MOST_REPEATS = 10_000


class Options(dict[str, Any]):
    """Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the options have no {name!r}; they have {', '.join(self)}")
        return self[name]


class Budget:
    def __init__(self, search: _native.Search, most: int) -> None:
        self._search, self.max_fevals = search, most
        self.repeats = 0

    def is_done(self) -> bool:
        return self._search.trials_left() == 0 or self.repeats > _MOST_REPEATS

    def get_fraction_consumed(self) -> float:
        return 1 - self._search.trials_left() / self.max_fevals

    def raise_exception_if_done(self) -> None:
        if self.is_done():
            raise StopCriterionReached("the budget is spent")


class Runner:
    """Measures the configurations that a strategy asks for. The strategy's `tune` method is given one."""

    def __init__(
        self,
        searchspace: Searchspace,
        try_each: Callable[[Sequence[Positions]], None],
        results: Results,
        budget: Budget,
    ) -> None:
        self._searchspace, self._try_each, self._results, self._budget = (
            searchspace,
            try_each,
            results,
            budget,
        )

    def run(
        self, parameter_space: Iterable[Sequence[Any]], tuning_options: object = None
    ) -> list[Result | None]:
        """Gives each configuration's result, or `None` for those that the budget did not reach."""
        configs, made = list(parameter_space), self._results.by_config
        positions = [self._positions(config) for config in configs]
        count = len(made)
        if new := [it for it in dict.fromkeys(positions) if it is not None and it not in made]:
            self._try_each(new)
        self._budget.repeats = self._budget.repeats + len(configs) if len(made) == count else 0
        pairs = zip(configs, positions, strict=True)
        return [self._invalid(config) if it is None else made.get(it) for config, it in pairs]

    def _positions(self, config: Sequence[Any]) -> tuple[int, ...] | None:
        positions = self._results.parameters.positions(config)
        return tuple(positions or ()) if self._searchspace.is_param_config_valid(config) else None

    def _invalid(self, config: Sequence[Any]) -> Result:
        return dict(zip(self._searchspace.param_names, config, strict=True)) | {"__error__": InvalidConfig()}


def get_options(strategy_options: dict[str, Any], options: dict[str, tuple[str, Any]]) -> list[Any]:
    """The value of each of a strategy's `options`, which have a description and a default."""
    for name in strategy_options:
        if name not in (*options, "max_fevals", "time_limit", "x0"):
            raise ValueError(f"strategy_options has {name!r}, and this strategy takes {', '.join(options)}")
    return [strategy_options.get(name, default) for name, (_, default) in options.items()]


class CostFunc:
    """A function to minimize, from a point to the cost of the nearest configuration.

    It raises `StopCriterionReached` when the budget is spent. With `scaling`, a point has for each
    parameter a coordinate in which every value takes up the same length.
    """

    def __init__(
        self,
        searchspace: Searchspace,
        tuning_options: Options,
        runner: Runner,
        *,
        scaling: bool = False,
        snap: bool = True,
        invalid_value: float = sys.float_info.max,
    ) -> None:
        self.searchspace, self.tuning_options, self.runner = searchspace, tuning_options, runner
        self.scaling, self.snap, self.invalid_value = scaling, snap, invalid_value
        self.results: list[Result] = []
        self.unique_results: dict[str, Result] = {}
        self._step = 1 / max(map(len, searchspace.params_values)) if scaling else 1

    def __call__(self, x: Sequence[Any], check_restrictions: bool = True) -> Any:
        return self.eval_all([x])[0]

    eval = __call__

    def eval_all(self, xs: Iterable[Sequence[Any]], check_restrictions: bool = True) -> list[Any]:
        """Many points at once, which lets the tuner compile them together."""
        budget = self.tuning_options.budget
        budget.raise_exception_if_done()
        configs = [self._nearest(x) if self.snap else tuple(x) for x in xs]
        results = self.runner.run(configs)
        for config, result in zip(configs, results, strict=True):
            if result and self.searchspace.is_param_config_valid(config):
                self.results.append(result)
                self.unique_results.setdefault(",".join(map(str, config)), result)
        if None in results:
            raise StopCriterionReached("the budget is spent")
        return [self._cost(result) for result in results if result]

    def _nearest(self, x: Sequence[Any]) -> Config:
        def nearest(values: Sequence[Any], coordinate: Any) -> Any:
            if self.scaling:
                return values[min(max(int(coordinate / self._step), 0), len(values) - 1)]
            return coordinate if coordinate in values else min(values, key=lambda it: abs(it - coordinate))

        return tuple(nearest(*pair) for pair in zip(self.searchspace.params_values, x, strict=True))

    def _cost(self, result: Result) -> Any:
        goals = zip(
            self.tuning_options.objective, self.tuning_options.objective_higher_is_better, strict=True
        )
        is_failed = "__error__" in result
        costs = [
            self.invalid_value if is_failed else -result[name] if more else result[name]
            for name, more in goals
        ]
        return costs[0] if len(costs) == 1 else costs

    @property
    def budget_spent_fraction(self) -> float:
        return float(self.tuning_options.budget.get_fraction_consumed())

    def get_results(self) -> list[Result]:
        return self.results

    def get_num_unique_results(self) -> int:
        return len(self.unique_results)

    def get_bounds(self) -> list[tuple[Any, Any]]:
        return [(min(values), max(values)) for values in self.searchspace.params_values]

    def get_bounds_x0_eps(self) -> tuple[list[tuple[Any, Any]], list[Any], float]:
        """The least and the most of each coordinate, a point to start from, and the length of one value."""
        all_values = self.searchspace.params_values
        start = self.tuning_options.strategy_options.get("x0") or self.searchspace.get_random_sample(1)[0]
        if not self.scaling:
            return self.get_bounds(), list(start), 1
        point = [
            (values.index(own) + 0.5) * self._step for values, own in zip(all_values, start, strict=True)
        ]
        return [(0, self._step * len(values)) for values in all_values], point, self._step

    def get_start_pos(self) -> list[Any]:
        return self.get_bounds_x0_eps()[1]
