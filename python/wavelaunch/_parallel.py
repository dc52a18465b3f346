"""Has one search's trials made on many GPUs, each by a Ray actor that has a bench of its own."""

import json
import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from wavelaunch import _native, util
from wavelaunch._bench import Bench, Setup
from wavelaunch._results import FAILURE, warn
from wavelaunch._types import Positions
from wavelaunch.observers.observer import Device

try:
    import ray
except ImportError as error:
    raise ImportError("`parallel` needs Ray; install it with `pip install 'wavelaunch[parallel]'`") from error

# The most configurations that one actor is given ahead, to compile them together.
_MOST_AHEAD = 16
# The seconds that the actors get to end their workers.
_PATIENCE = 5


class _Actor:
    def __init__(self) -> None:
        self.bench: Bench | None = None
        self.entry = ""

    def open(self, setup: Setup, openmp_threads: str | None) -> Device:
        # Ray has set it to 1.
        os.environ.pop("OMP_NUM_THREADS", None)
        if openmp_threads:
            os.environ["OMP_NUM_THREADS"] = openmp_threads
        # Another machine need not have the script's folder.
        self.bench = Bench(setup if setup.folder.is_dir() else replace(setup, folder=Path.cwd()))
        if setup.compares_outputs:
            # All actors must compare with the same one, if that runs.
            with suppress(RuntimeError):
                self.bench.native.run(setup.samples[0])
        return self.bench.device

    def measure(self, config: Positions, coming: list[Positions]) -> tuple[str, list[str]]:
        """Gives a trial's entry, and any warnings."""
        assert self.bench
        setup = self.bench.setup
        self.bench.native.prepare([config, *coming])
        space = _native.Space.only(setup.parameters.json, config)
        with closing(_native.Search(self, space, json.dumps({"runs": setup.iterations}))) as search:
            search.explore(self.bench.native)
        return self.entry, _native.take_warnings()

    def score(self, config: Positions, entry: str, origin: str) -> str:
        assert self.bench
        result = json.loads(entry)
        self.bench.complete(config, result)
        self.entry = json.dumps(result, cls=util.NpEncoder)
        return entry

    def close(self, is_busy: bool) -> None:
        """A busy bench cannot be closed from this thread. Its workers end when the actor is killed."""
        if self.bench:
            self.bench.remove_files() if is_busy else self.bench.close()


@dataclass
class _Seat:
    actor: Any
    # What it is doing, which at first is to open its bench.
    call: Any
    # The configuration of that call.
    config: Positions | None = None
    queue: deque[Positions] = field(default_factory=deque)


class Cluster:
    def __init__(self, setup: Setup, parallel: bool | int) -> None:
        if parallel < 1:
            raise ValueError(f"parallel is True or a number of workers, and it is {parallel!r}")
        if not ray.is_initialized():
            ray.init()
        self._actors, count = self._plan(setup, parallel)
        self._setup, self._parameters = ray.put(setup), setup.parameters
        self._has_warned = False
        self._seats = [self._start() for _ in range(count)]
        try:
            [first], _ = ray.wait([seat.call for seat in self._seats])
            self.device: Device = ray.get(first)
        except BaseException:
            self.close()
            raise

    @staticmethod
    def _plan(setup: Setup, parallel: bool | int) -> tuple[Any, int]:
        """How to start an actor, and how many to start."""
        resources = ray.cluster_resources()
        gpus, cores = int(resources.get("GPU", 0)), int(resources.get("CPU", 0))
        needs: dict[str, Any]
        if gpus and (not setup.kernel.is_host or setup.offloads or setup.nvml_observers):
            most, usual, needs = gpus, gpus, {"num_gpus": 1}
        elif setup.device:
            raise RuntimeError("`parallel` needs GPUs for this kernel, and Ray knows of none")
        else:
            # Kernels that share a machine's cores spoil each other's times.
            machines = sum(node["Alive"] and "CPU" in node["Resources"] for node in ray.nodes())
            most, usual, needs = cores, machines, {"num_cpus": 1, "scheduling_strategy": "SPREAD"}
        count = usual if parallel is True else parallel
        if count > 1 and any(nvml.device is not None for nvml in setup.nvml_observers):
            raise ValueError(
                "with `parallel` each worker reads its own GPU, so give NVMLObserver no `device`"
            )
        if count > most:
            warn([f"parallel={count}, but Ray has room for only {most} workers"])
        actors = ray.remote(_Actor).options(max_concurrency=2, **needs)
        return actors, max(1, min(count, most))

    def _start(self) -> _Seat:
        actor = self._actors.remote()
        return _Seat(actor, actor.open.remote(self._setup, os.environ.get("OMP_NUM_THREADS")))

    def try_each(self, search: _native.Search, configs: Sequence[Positions]) -> None:
        waiting = deque(configs)
        self._work(
            search, lambda few: [waiting.popleft() for _ in range(min(few, len(waiting)))], len(waiting)
        )

    def explore(self, search: _native.Search) -> None:
        self._work(search, search.ask, search.trials_left())

    def conclude(self, search: _native.Search) -> None:
        """There are no finals, since they would favour one GPU's trials."""

    def _work(self, search: _native.Search, ask: Callable[[int], Sequence[Positions]], count: int) -> None:
        few = min(_MOST_AHEAD, math.ceil(count / len(self._seats)))
        take = partial(ask, few)
        while True:
            for seat in self._seats:
                while seat.call is None and (config := self._next(seat, search, take)) is not None:
                    if search.is_cached(config):
                        search.try_each([config], None)
                    else:
                        coming = [other for other in seat.queue if not search.is_cached(other)]
                        seat.config, seat.call = config, seat.actor.measure.remote(config, coming)
            calls = [seat.call for seat in self._seats if seat.call is not None]
            # An idle actor has found nothing to do, so those that are still starting are not needed.
            if len(calls) < len(self._seats) and all(seat.config is None for seat in self._seats):
                return
            [ended], _ = ray.wait(calls)
            self._collect(next(seat for seat in self._seats if seat.call == ended), search)

    def _next(
        self, seat: _Seat, search: _native.Search, ask: Callable[[], Sequence[Positions]]
    ) -> Positions | None:
        if search.trials_left() <= sum(other.config is not None for other in self._seats):
            return None
        if not seat.queue:
            seat.queue.extend(ask())
        longest = max(self._seats, key=lambda other: len(other.queue)).queue
        return seat.queue.popleft() if seat.queue else longest.pop() if longest else None

    def _collect(self, seat: _Seat, search: _native.Search) -> None:
        call, config = seat.call, seat.config
        seat.call = seat.config = None
        try:
            outcome = ray.get(call)
        except ray.exceptions.RayActorError as death:
            self._replace(seat, config, search, death)
            return
        if config is None:
            if outcome.title != self.device.title:
                raise RuntimeError(
                    f"`parallel` needs devices of one kind, and has {outcome.title} and {self.device.title}"
                )
            return
        entry, messages = outcome
        if messages and not self._has_warned:
            self._has_warned = True
            warn(messages)
        search.tell(config, entry)

    def _replace(
        self, seat: _Seat, config: Positions | None, search: _native.Search, death: Exception
    ) -> None:
        self._seats.remove(seat)
        if config is not None:
            self._seats.append(replace(self._start(), queue=seat.queue))
            error = str(util.RuntimeFailedConfig())
            failure = {"kind": "crashed", "message": f"its Ray worker died: {death}"}
            entry = self._parameters.params(config) | {"time": error, "__error__": error, FAILURE: failure}
            search.tell(config, json.dumps(entry, cls=util.NpEncoder))
        elif self._seats:
            # One that dies as it starts would only do so again.
            self._seats[0].queue.extend(seat.queue)
        else:
            raise RuntimeError("every Ray worker has died") from death

    def close(self) -> None:
        closings = [seat.actor.close.remote(seat.call is not None) for seat in self._seats]
        try:
            with suppress(ray.exceptions.RayError):
                ray.wait(closings, num_returns=len(closings), timeout=_PATIENCE) if closings else None
        finally:
            for seat in self._seats:
                ray.kill(seat.actor)
