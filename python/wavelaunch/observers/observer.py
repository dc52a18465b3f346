"""What an observer of your own derives from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from wavelaunch._types import Array, Params


@dataclass
class Device:
    """What observers are told of the device. The kernel runs in another process."""

    name: str
    driver: str = ""
    max_threads: int = 1024
    # For host code this is the processor's model, and `name` only its architecture.
    model: str = ""
    # What the worker has measured of the configuration that is being observed.
    measured: dict[str, float] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.model or self.name

    @property
    def env(self) -> dict[str, Any]:
        return {"device_name": self.title, "driver_version": self.driver}

    @property
    def num_regs(self) -> int:
        if "registers" not in self.measured:
            raise NotImplementedError(f"{self.title} does not tell how many registers a kernel has")
        return int(self.measured["registers"])


class BenchmarkObserver(ABC):
    """Once a configuration has been timed, it is run `iterations` more times for its observers."""

    def register_device(self, dev: Device) -> None:
        self.dev = dev

    def register_configuration(self, params: Params) -> None:
        """Comes before a configuration's runs."""

    def before_start(self) -> None:
        """Comes before each run."""

    def after_start(self) -> None:
        """Comes as soon as the run has been asked for."""

    def during(self) -> None:
        """Comes again and again while it lasts."""

    def after_finish(self) -> None:
        """Comes once it has ended."""

    @abstractmethod
    def get_results(self) -> dict[str, Any]:
        """Gives what is to be added to the configuration's result."""


class IterationObserver(BenchmarkObserver):
    pass


class OutputObserver(BenchmarkObserver):
    """With one of these, an `answer` rejects no configuration unless there is also a `verify`."""

    @abstractmethod
    def process_output(self, answer: list[Array | None] | None, output: list[Array | None]) -> None:
        """Gets what one launch leaves in each array that has an answer, or with no `answer` in all."""
