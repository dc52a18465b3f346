"""Makes Kernel Tuner's results of the tuner's trials, and prints them."""

import inspect
import json
import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timezone
from pathlib import Path

from wavelaunch import _native, util
from wavelaunch._expressions import calculate
from wavelaunch._space import Parameters
from wavelaunch._types import Metrics, Positions, Result

# The key under which a failure has its kind and its message.
FAILURE = "wavelaunch_failure"
_log = logging.getLogger("wavelaunch")
_SPENT = ("compile_time", "verification_time", "benchmark_time")


def warn(messages: Iterable[str]) -> None:
    """Warns in the name of the script's own line."""
    package = Path(__file__).parent
    for message in messages:
        files = (Path(frame.filename) for frame in inspect.stack(0))
        level = next((n for n, file in enumerate(files, 1) if package not in file.parents), 1)
        warnings.warn(message, stacklevel=level)


def summary(result: Result) -> str:
    """A failure's kind and message."""
    failure = result.get(FAILURE, {"kind": str(result["__error__"]), "message": ""})
    return f"{failure['kind'].replace('_', ' ')}: {failure['message']}".rstrip(": ")


class Results:
    """Its `score` is that of `session::Scorer`."""

    def __init__(
        self,
        parameters: Parameters,
        metrics: Metrics,
        objectives: Sequence[str],
        *,
        quiet: bool,
        simulates: bool = False,
    ) -> None:
        self.parameters, self.metrics, self.objectives = parameters, metrics, objectives
        self.quiet, self.simulates = quiet, simulates
        # Adds what was observed to a trial that was made in this process.
        self.complete: Callable[[Positions, Result], None] = lambda config, result: None
        # In the order that they ended.
        self.by_config: dict[tuple[int, ...], Result] = {}

    def score(self, config: Positions, entry: str, origin: str) -> str:
        params = self.parameters.params(config)
        result = params | {name: value for name, value in json.loads(entry).items() if name not in params}
        if origin == "bench":
            self.complete(config, result)
        if origin != "cache":
            result["timestamp"] = str(datetime.now(timezone.utc))
        error = util.error_of(result)
        if error is None:
            self._add_metrics(result)
        entry = json.dumps(result, cls=util.NpEncoder)
        _log.debug("%s", entry)
        if error is not None:
            # A cache also has the error in place of the time, for older readers.
            rest = {name: it for name, it in result.items() if not (isinstance(it, str) and it == error)}
            result = rest | {"__error__": error}
        if origin == "cache" and not self.simulates:
            result |= dict.fromkeys(_SPENT, 0)
        # A finalist is scored again, and a strategy may be holding its result.
        is_new = tuple(config) not in self.by_config
        kept = self.by_config.setdefault(tuple(config), {})
        for name in ("time", "times") if error else ():
            kept.pop(name, None)
        kept.update(result)
        if is_new and not self.quiet and (origin != "cache" or self.simulates):
            print(self.line(result))
        warn(_native.take_warnings())
        return entry

    def _add_metrics(self, result: Result) -> None:
        for name, metric in self.metrics.items():
            result[name] = calculate(metric, result) if isinstance(metric, str) else metric(result)
        for name in self.objectives:
            if name not in result:
                raise ValueError(
                    f"the objective {name!r} is not among the results, which have {list(result)}"
                )

    def line(self, result: Result) -> str:
        names = [*self.parameters.values, "time", *self.metrics, *self.objectives]
        line = util.get_config_string(result, names, {"time": "ms"})
        if "__error__" not in result:
            return line
        said = summary(result).splitlines()
        cause = next((part for part in said[1:] if "error" in part and "error" not in said[0]), "")
        return f"{line}: {said[0]} {cause}".rstrip()

    def check(self) -> None:
        """Raises if nothing that was run succeeded, and warns if some of it was wrong."""
        failed = [result for result in self.by_config.values() if FAILURE in result]
        wrong = [result for result in failed if result[FAILURE]["kind"] == "wrong_result"]
        if not failed or self.simulates:
            return
        first = (wrong or failed)[0]
        which = f"{util.get_config_string(first, list(self.parameters.values))}: {summary(first)}"
        if all("__error__" in result for result in self.by_config.values()):
            what = "Kernel result verification failed for" if wrong else "no configuration runs; the first is"
            raise RuntimeError(f"{what} {which}")
        if wrong:
            warn(
                [f"{len(wrong)} of {len(self.by_config)} configurations were rejected; the first is {which}"]
            )
