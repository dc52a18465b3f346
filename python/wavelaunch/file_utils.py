"""Results in the T4 format, which other tuners read."""

import json
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from wavelaunch import _native
from wavelaunch._types import FileName, Result
from wavelaunch.util import NpEncoder

# What Kernel Tuner calls the parts of a trial's time, in a result and in T4.
_TIMES = {
    "compile_time": "compilation",
    "benchmark_time": "benchmark",
    "framework_time": "framework",
    "strategy_time": "search_algorithm",
    "verification_time": "validation",
}


def get_t4_results(
    results: Sequence[Result], tune_params: Mapping[str, Iterable[Any]], objective: str = "time"
) -> dict[str, Any]:
    cache = {
        "tune_params_keys": list(tune_params),
        "tune_params": {name: list(values) for name, values in tune_params.items()},
        "objective": objective,
        "cache": dict(enumerate(results)),
    }
    document: dict[str, Any] = json.loads(_native.t4(json.dumps(cache, cls=NpEncoder)))
    # A configuration that a strategy has asked for twice is there once.
    by_config = {_configuration(result, tune_params): result for result in results}
    for entry, result in zip(document["results"], by_config.values(), strict=False):
        entry |= {"timestamp": result["timestamp"]} if "timestamp" in result else {}
        entry["times"] |= {theirs: result[ours] for ours, theirs in _TIMES.items() if ours in result}
    # The rest would say nothing, or only guess whether more is better.
    document["metadata"] = {"timeunit": document["metadata"]["timeunit"]}
    return document


def _configuration(result: Result, names: Iterable[str]) -> str:
    return json.dumps([result[name] for name in names], cls=NpEncoder)


def get_t4_metadata() -> dict[str, Any]:
    """This machine and its packages."""
    packages = sorted({f"{package.name}=={package.version}" for package in metadata.distributions()})
    machine = {"architecture": platform.machine(), "cores": os.cpu_count(), "system": platform.platform()}
    return {
        "metadata": {
            "operating_system": platform.system(),
            "hardware": {"hardware_description": [machine]},
            "environment": {"device_query": {}, "requirements": packages},
        },
        "schema_version": "1.0.0",
    }


def store_output_file(
    output_filename: FileName,
    results: Sequence[Result],
    tune_params: Mapping[str, Iterable[Any]],
    objective: str = "time",
) -> None:
    _store(output_filename, get_t4_results(results, tune_params, objective))


def store_metadata_file(metadata_filename: FileName) -> None:
    _store(metadata_filename, get_t4_metadata())


def _store(name: FileName, document: dict[str, Any]) -> None:
    path = Path(os.fspath(name).removesuffix(".json") + ".json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
