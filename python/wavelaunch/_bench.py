"""The script's side of the tuner's workers: its kernel, its check and its observers."""

import json
import platform
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wavelaunch import _native
from wavelaunch._arrays import Stage
from wavelaunch._kernel import Kernel, ScriptKernel
from wavelaunch._space import Parameters
from wavelaunch._types import Array, Positions, Result
from wavelaunch.observers.nvml import NVMLObserver
from wavelaunch.observers.observer import BenchmarkObserver, Device

_RUN_HOOKS = ("before_start", "after_start", "during", "after_finish")


@dataclass
class Setup:
    """All that a bench is made of, which can be sent to another machine."""

    kernel: Kernel
    parameters: Parameters
    # Some configurations. The kernel is refused if none of them takes its arguments.
    samples: Sequence[Positions]
    timeout: float
    # The tuner's name for the device, or OpenCL's numbers for a platform and a device.
    device: str | None = None
    platform: tuple[int, int] | None = None
    # For host code, CUDA's number for the GPU that NVML is to read.
    gpu: int | None = None
    # Whether host code has a compiler for GPUs.
    offloads: bool = False
    folder: Path = field(default_factory=Path.cwd)
    iterations: int = 1
    observers: Sequence[Any] = ()

    @property
    def compares_outputs(self) -> bool:
        """Whether it has nothing to go by but the other configurations' outputs."""
        verification = self.kernel.verification if isinstance(self.kernel, ScriptKernel) else None
        return verification is None or verification.rejects_nothing

    @property
    def nvml_observers(self) -> list[NVMLObserver]:
        return [observer for observer in self.observers if isinstance(observer, NVMLObserver)]


class Bench:
    """Its methods are those of `session::Script`."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._scratch = tempfile.TemporaryDirectory(prefix="wavelaunch-", ignore_cleanup_errors=True)
        self.stage = Stage(Path(self._scratch.name).absolute())
        # What the observers have said of each configuration.
        self.observed: dict[tuple[int, ...], Result] = {}
        # Which of the last outputs were written to their files.
        self._written: list[bool] = []
        with ExitStack() as undo:
            undo.callback(self.remove_files)
            self.native = _native.Bench(self, setup.parameters.json, json.dumps(self._options()))
            undo.callback(self.native.close)
            facts = json.loads(self.native.device())
            # Kernel Tuner's caches have this name for the host.
            name = platform.processor() if setup.kernel.is_host else facts["name"]
            self.device = Device(name, facts["driver"], facts["max_threads"] or 1024, facts["name"])
            for observer in setup.observers:
                observer.register_device(self.device)
            undo.pop_all()

    def _options(self) -> dict[str, Any]:
        setup = self.setup
        sensing: dict[str, Any] = {
            "quantities": ["registers"] * bool(setup.observers),
            "cuda_gpu": setup.gpu,
        }
        for nvml in setup.nvml_observers:
            nvml._add_to(sensing)
        is_watched = any(_has_own(observer, hook) for observer in setup.observers for hook in _RUN_HOOKS)
        return {
            "device": setup.device,
            "platform": setup.platform,
            "sensing": sensing,
            "folder": str(setup.folder),
            "scratch": str(self.stage.folder),
            "timeout": float(setup.timeout),
            "observed_runs": setup.iterations if is_watched else 0,
            "samples": setup.samples,
        }

    def remove_files(self) -> None:
        self._scratch.cleanup()

    def close(self) -> None:
        try:
            self.native.close()
        finally:
            self.remove_files()

    def variant(self, config: Positions) -> tuple[str, str | None]:
        arguments, variant = self.setup.kernel.variant(self.setup.parameters.params(config), self.stage)
        return arguments, None if variant is None else json.dumps(variant)

    def kernel(self, config: Positions) -> str:
        return json.dumps(self.setup.kernel.common(self.setup.parameters.params(config), self.stage))

    def outputs(self, config: Positions) -> list[tuple[int, Path]] | None:
        kernel, params = self.setup.kernel, self.setup.parameters.params(config)
        if not isinstance(kernel, ScriptKernel):
            return None
        wanted = kernel.checked_here(params, self.stage)
        if wanted is None:
            return None
        return [(position, self.stage.folder / f"{position}.output") for position in wanted]

    def check(self, config: Positions, written: list[bool]) -> bool:
        kernel, params = self.setup.kernel, self.setup.parameters.params(config)
        self._written = written
        if not isinstance(kernel, ScriptKernel) or kernel.verification is None:
            return True
        answers, outputs = kernel.verification.answers(kernel.arguments, params), self.read(config)
        # The script's functions may change what they are given.
        answers = answers and [None if answer is None else answer.copy() for answer in answers]
        for observer in self.setup.observers:
            if hasattr(observer, "process_output"):
                observer.process_output(answers, outputs)
        return kernel.verification.passes(answers, outputs)

    def read(self, config: Positions) -> list[Array | None]:
        """The outputs of the last `check`, with `None` for each argument that it was not to see."""
        assert isinstance(self.setup.kernel, ScriptKernel)
        arguments = self.setup.kernel.selected(self.setup.parameters.params(config))
        outputs: list[Array | None] = [None] * len(arguments)
        for (position, path), is_written in zip(self.outputs(config) or [], self._written, strict=True):
            outputs[position] = self.stage.add(arguments[position]).read(path if is_written else None)
            path.unlink()
        return outputs

    def begin_observing(self, config: Positions) -> None:
        for observer in self.setup.observers:
            observer.register_configuration(self.setup.parameters.params(config))

    def tell_observers(self, hook: str) -> None:
        for observer in self.setup.observers:
            getattr(observer, hook)()

    def end_observing(self, config: Positions, measured: list[tuple[str, float]]) -> None:
        self.device.measured = dict(measured)
        results = {"verification_time": self.device.measured["verification_time"]}
        for observer in self.setup.observers:
            results |= observer.get_results()
        self.observed[tuple(config)] = results

    def complete(self, config: Positions, result: Result) -> None:
        """Adds what was observed to a trial's result, and gives NVML's figures their names."""
        measured = {"energy", "power"} & (result.keys() - self.setup.parameters.values.keys())
        figures = {f"nvml_{name}": result.pop(name) for name in measured}
        for nvml in self.setup.nvml_observers:
            result |= {name: figures[name] for name in nvml.observables if name in figures}
        if "__error__" not in result:
            result |= self.observed[tuple(config)]


def _has_own(observer: object, hook: str) -> bool:
    return getattr(getattr(observer, hook), "__func__", None) is not getattr(BenchmarkObserver, hook)
