"""Tuning from a T1 file, which the tuner reads as it does for the `wavelaunch` command."""

import json
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavelaunch import _native, file_utils
from wavelaunch._arrays import Stage
from wavelaunch._bench import Setup
from wavelaunch._grid import side_names
from wavelaunch._results import warn
from wavelaunch._search import Request, tune
from wavelaunch._source import HOST_LANGUAGES
from wavelaunch._space import Parameters
from wavelaunch._steering import Steering, goals
from wavelaunch._types import FileName, Params
from wavelaunch.interface import TIMEOUT
from wavelaunch.strategies.wrapper import OptAlgWrapper


@dataclass
class _JobKernel:
    """Its sizes are expressions that the worker evaluates, so its configurations need no variants."""

    spec: dict[str, Any]

    @property
    def is_host(self) -> bool:
        return self.spec["language"] in HOST_LANGUAGES

    def variant(self, params: Params, stage: Stage) -> tuple[str, None]:
        return "", None

    def common(self, params: Params, stage: Stage) -> dict[str, Any]:
        return self.spec


def _strategy(name: Any, options: Mapping[str, Any]) -> Any:
    """With a `custom_search_method_path`, the name is that of an optimizer's class in this file."""
    if "custom_search_method_path" not in options:
        return name
    ours = ("custom_search_method_path", "max_fevals", "time_limit", "constraint_aware")
    kind = runpy.run_path(str(options["custom_search_method_path"]))[name]
    return OptAlgWrapper(kind(**{key: value for key, value in options.items() if key not in ours}))


def tune_kernel_T1(
    input_filepath: FileName,
    cache_filepath: FileName | None = None,
    objective: str = "time",
    objective_higher_is_better: bool = False,
    simulation_mode: bool = False,
    output_T4: bool = True,
    iterations: int = 7,
    device: int | str | None = None,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    *,
    html: FileName | None = None,
) -> tuple[Any, dict[str, Any]]:
    """Tunes the kernel that a T1 file describes.

    Returns T4 metadata and results, or without `output_T4` what `tune_kernel` does. A `strategy` and
    its options override the file's. A simulation with no cache uses the file's `SimulationInput`.
    """
    path = Path(input_filepath).absolute()
    job = _native.Job(path)
    document = json.loads(path.read_bytes())
    described, search = document["KernelSpecification"], document.get("Search") or {}
    # The command passes over a search's attributes, and knows no strategy of one's own. Here they count.
    warn(it for it in _native.take_warnings() if "search attribute" not in it and "--strategy" not in it)
    space, settings = job.space(), json.loads(job.settings())
    parameters = Parameters(json.loads(space.parameters()))

    def setup() -> tuple[Setup, None]:
        kernel = _JobKernel(json.loads(job.kernel()))
        # As in Kernel Tuner, the name of a model of device has no effect.
        named = f"{kernel.spec['language']}:{device}" if isinstance(device, int) else settings["device"]
        named = None if kernel.is_host else named
        return Setup(
            kernel, parameters, [space[0]], TIMEOUT, named, folder=path.parent, iterations=iterations
        ), None

    if simulation_mode and cache_filepath is None:
        cache_filepath = described.get("SimulationInput")
    budget = {name: settings[name] for name in ("max_fevals", "time_limit") if settings[name] is not None}
    attributes = {it["Name"]: it["Value"] for it in search.get("Attributes") or [] if strategy is None}
    options = attributes | budget | dict(strategy_options or {})
    request = Request(
        kernel_name=described["KernelName"],
        problem_size=described.get("ProblemSize"),
        parameters=parameters,
        space=space,
        side_names=side_names(None, parameters.values),
        setup=setup,
        steering=Steering.of(_strategy(strategy or settings["strategy"], options), options),
        goals=goals(objective, objective_higher_is_better, None),
        iterations=iterations,
        cache=cache_filepath,
        simulates=bool(simulation_mode),
        quiet=True,
        html=html,
    )
    results, env = tune(request)
    if output_T4:
        return file_utils.get_t4_metadata(), file_utils.get_t4_results(results, parameters.values, objective)
    return results, env
