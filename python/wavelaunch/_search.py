"""Sets a search up, has the tuner carry it out, and gives what it found."""

import json
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from wavelaunch import _native, util
from wavelaunch._bench import Bench, Setup
from wavelaunch._cache import SOURCE, Cache
from wavelaunch._results import Results, warn
from wavelaunch._space import Parameters
from wavelaunch._steering import Steering
from wavelaunch._types import FileName, Metrics, Positions, Result
from wavelaunch.observers.observer import Device
from wavelaunch.searchspace import Searchspace
from wavelaunch.strategies.common import Budget, Options, Runner

_TOTALS = ("framework", "strategy", "compile", "verification", "benchmark")


class Machines(Protocol):
    """Where a search's trials are made."""

    device: Device

    def try_each(self, search: _native.Search, configs: Sequence[Positions]) -> None: ...
    def explore(self, search: _native.Search) -> None: ...
    def conclude(self, search: _native.Search) -> None: ...
    def close(self) -> None: ...


@dataclass
class Local:
    """This machine, or with no bench a simulation."""

    device: Device
    bench: Bench | None = None

    def try_each(self, search: _native.Search, configs: Sequence[Positions]) -> None:
        search.try_each(configs, self.bench.native if self.bench else None)

    def explore(self, search: _native.Search) -> None:
        search.explore(self.bench.native if self.bench else None)

    def conclude(self, search: _native.Search) -> None:
        if self.bench:
            search.conclude(self.bench.native)

    def close(self) -> None:
        if self.bench:
            self.bench.close()


@dataclass
class Request:
    """A search, as `tune_kernel` or `tune_kernel_T1` was asked for it."""

    kernel_name: str
    problem_size: Any
    parameters: Parameters
    space: _native.Space
    side_names: list[str]
    # Makes the setup, and a digest of the source if it can. A simulation needs neither.
    setup: Callable[[], tuple[Setup, str | None]]
    steering: Steering
    goals: dict[str, bool]
    iterations: int
    cache: FileName | None
    simulates: bool
    quiet: bool
    verbose: bool = False
    metrics: Metrics = field(default_factory=dict)
    verifies: bool = False
    compiler_options: Sequence[str] | None = None
    parallel: bool | int = False
    seed: int | None = None
    html: FileName | None = None

    def __post_init__(self) -> None:
        if not self.iterations >= 1:
            raise ValueError(f"iterations must be at least 1, and it is {self.iterations!r}")
        if self.simulates and (self.parallel or not self.cache):
            raise ValueError("simulation_mode needs a `cache`, and cannot be `parallel`")


def tune(request: Request) -> tuple[list[Result], dict[str, Any]]:
    began = time.perf_counter()
    results = Results(
        request.parameters,
        request.metrics,
        list(request.goals),
        quiet=request.quiet,
        simulates=request.simulates,
    )
    try:
        device, listed = _carry_out(request, results)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["results"] = list(results.by_config.values())
        raise
    finally:
        warn(_native.take_warnings())
    results.check()
    env = device.env | {"iterations": request.iterations, "compiler_options": request.compiler_options}
    totals = {f"total_{name}_time": sum(it.get(f"{name}_time", 0) for it in listed) for name in _TOTALS}
    elapsed, spent = (time.perf_counter() - began) * 1e3, sum(totals.values())
    if request.simulates:
        env |= {"simulation": True, "simulated_time": spent}
    # Compiles overlap, so their times may add up to more than the whole.
    env |= totals | {"overhead_time": elapsed if request.simulates else max(elapsed - spent, 0)}
    if listed:
        env["best_config"] = _best(request, results, listed)
    return listed, env


def _carry_out(request: Request, results: Results) -> tuple[Device, list[Result]]:
    cache = Cache.named(request.cache, simulates=request.simulates) if request.cache else None
    with ExitStack() as stack:
        machines, digest = _open(request, cache, results)
        device = stack.enter_context(closing(machines)).device
        space = request.space.with_product_at_most(request.side_names, device.max_threads)
        if not request.quiet:
            print(f"{'Simulating' if request.simulates else 'Using'}: {device.title}")
        if request.verbose:
            print(f"The space has {len(space)} configurations.")
        options = _options(request, len(space), device, cache, digest)
        search = _native.Search(results, space, json.dumps(options))
        stack.enter_context(closing(search))
        listed = _steer(request, machines, search, space, results)
        machines.conclude(search)
        return device, listed


def _open(request: Request, cache: Cache | None, results: Results) -> tuple[Machines, str | None]:
    if request.simulates and cache and cache.head:
        return Local(
            Device(cache.head.get("device_name", ""), max_threads=cache.most_threads(request.side_names))
        ), None
    setup, digest = request.setup()
    if request.parallel:
        from wavelaunch._parallel import Cluster

        return Cluster(setup, request.parallel), digest
    bench = Bench(setup)
    results.complete = bench.complete
    return Local(bench.device, bench), digest


def _options(
    request: Request, size: int, device: Device, cache: Cache | None, digest: str | None
) -> dict[str, Any]:
    """A `session::SearchOptions`."""
    first, is_maximized = next(iter(request.goals.items()))
    head = {
        "device_name": device.name,
        "kernel_name": request.kernel_name,
        "problem_size": "callable" if callable(request.problem_size) else request.problem_size,
        "tune_params_keys": list(request.parameters.values),
        "tune_params": request.parameters.values,
        # Kernel Tuner's dashboard takes only one.
        "objective": first,
        "objective_higher_is_better": is_maximized,
        SOURCE: digest,
    }
    if cache:
        cache.check(head)
    page = Path(request.html).absolute() if request.html else None
    if page and cache and page.resolve() == cache.path.resolve():
        raise ValueError("html and cache name the same file")
    return {
        "kernel": request.kernel_name,
        "device": device.title,
        "strategy": request.steering.name,
        "max_trials": request.steering.max_trials(size),
        "max_seconds": request.steering.max_seconds,
        "seed": random.getrandbits(64) if request.seed is None else int(request.seed) % 2**64,
        "runs": int(request.iterations),
        "objectives": list(request.goals.items()),
        "cache": cache and (str(cache.path), json.dumps(head, cls=util.NpEncoder)),
        "simulates": request.simulates,
        "verifies": request.verifies,
        "page": str(page) if page else None,
    }


def _steer(
    request: Request, machines: Machines, search: _native.Search, space: _native.Space, results: Results
) -> list[Result]:
    steering, searchspace = request.steering, Searchspace._of(request.parameters, space, request.seed)
    if steering.own:
        budget = Budget(search, steering.max_trials(len(space)))
        runner = Runner(searchspace, lambda configs: machines.try_each(search, configs), results, budget)
        options = Options(
            tune_params=searchspace.tune_params,
            strategy_options=Options(steering.options),
            objective=list(request.goals),
            objective_higher_is_better=list(request.goals.values()),
            verbose=request.verbose,
            seed=request.seed,
            budget=budget,
            **{
                name: steering.options[name]
                for name in ("max_fevals", "time_limit")
                if name in steering.options
            },
        )
        try:
            returned = steering.own.tune(searchspace, runner, options)
        except util.StopCriterionReached:
            returned = None
        return list(results.by_config.values()) if returned is None else [it for it in returned if it]
    if (start := steering.options.get("x0")) is not None:
        if (index := searchspace.get_param_config_index(start)) is None:
            raise ValueError(f"x0 is {start!r}, which is not in the space")
        machines.try_each(search, [space[index]])
    machines.explore(search)
    configs = sorted(results.by_config) if steering.is_brute_force else results.by_config
    return [results.by_config[config] for config in configs]


def _best(request: Request, results: Results, listed: list[Result]) -> Result | list[Result]:
    """The best result, or with several objectives the Pareto front."""
    names, directions = list(request.goals), list(request.goals.values())
    front = util.get_pareto_results(listed, names, directions) if len(names) > 1 else None
    best = util.get_best_config(listed, names[0], directions[0])
    if not request.quiet:
        print(f"\nThe best for {' and '.join(names)}:", *map(results.line, front or [best]), sep="\n")
    return best if front is None else front
