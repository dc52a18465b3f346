"""Makes a strategy of an optimizer that wants only a function to minimize."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from wavelaunch._types import Result
from wavelaunch.searchspace import Searchspace
from wavelaunch.strategies.common import CostFunc, Options, Runner
from wavelaunch.util import StopCriterionReached


class OptAlg(ABC):
    def __init__(self) -> None:
        self.costfunc_kwargs: dict[str, Any] = {"scaling": False, "snap": False}

    @abstractmethod
    def __call__(self, func: CostFunc, searchspace: Searchspace) -> Any:
        """Calls `func` until it is content, or until that raises `StopCriterionReached`."""


class OptAlgWrapper:
    def __init__(self, optimizer: Callable[[CostFunc, Searchspace], Any]) -> None:
        self.optimizer = optimizer

    def tune(self, searchspace: Searchspace, runner: Runner, tuning_options: Options) -> list[Result]:
        settings = getattr(self.optimizer, "costfunc_kwargs", {"snap": False})
        cost = CostFunc(searchspace, tuning_options, runner, **settings)
        with suppress(StopCriterionReached):
            self.optimizer(cost, searchspace)
        return cost.results
