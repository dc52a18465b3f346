"""Says what to do about the parts of Kernel Tuner that this package does not have."""

import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

_OWN_OBSERVER = "write a BenchmarkObserver that reads it"
_HEADER = "give `tune_kernel` a `cache`, and run `wavelaunch report CACHE --header FILE`"

_ADVICE = {
    "create_device_targets": _HEADER,
    "energy": "tune `nvml_gr_clock` with an NVMLObserver",
    "integration": _HEADER,
    "kernelbuilder": "use `run_kernel`, or launch the tuned kernel with CuPy or PyOpenCL",
    "observers.ContinuousObserver": f"use an NVMLObserver, or {_OWN_OBSERVER}",
    "observers.PrologueObserver": "derive from BenchmarkObserver, which sees every iteration",
    "observers.amd": _OWN_OBSERVER,
    "observers.ncu": "run Nsight Compute on the winner",
    "observers.pmt": f"use an NVMLObserver, or {_OWN_OBSERVER}",
    "observers.powersensor": f"use an NVMLObserver, or {_OWN_OBSERVER}",
    "observers.tegra": _OWN_OBSERVER,
    "store_results": _HEADER,
    "tune_cache": "call `tune_kernel` with `simulation_mode=True`, or run `wavelaunch tune --replay`",
    "util.read_cache": "call `tune_kernel` with `simulation_mode=True`, or read a closed cache as JSON",
    "utils": "keep importing that from kernel_tuner, whose helpers work with this package",
}


def _refuse(full_name: str) -> None:
    package, _, name = full_name.partition(".")
    if package == "wavelaunch" and name in _ADVICE:
        raise ImportError(f"Wavelaunch does not have Kernel Tuner's `{name}`; {_ADVICE[name]}")


def refuse_attribute(module: str, name: str) -> NoReturn:
    _refuse(f"{module}.{name}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Finder:
    """Comes last, and so is asked only for modules that do not exist."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        _refuse(name)
        if name.startswith("wavelaunch.strategies."):
            raise ImportError(f"{name} is no module; pass `strategy={name.split('.')[-1]!r}`")


def register() -> None:
    sys.meta_path.append(_Finder())
