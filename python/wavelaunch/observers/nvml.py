"""An NVIDIA GPU's energy, power, clocks and temperature."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from wavelaunch import _native
from wavelaunch.observers.observer import BenchmarkObserver

# The parameters that set the core's clock and the memory's in MHz, and the power limit in watts.
PARAMETERS = ("nvml_gr_clock", "nvml_mem_clock", "nvml_pwr_limit")

_POWER = ("nvml_energy", "nvml_power")
_STATE = ("core_freq", "mem_freq", "temperature")


class NVMLObserver(BenchmarkObserver):
    """Adds its `observables` to each result, as the worker reads them while the kernel runs again and again.

    Args:
        observables: Any of `nvml_energy` (joules a launch), `nvml_power` (watts), `core_freq` and
            `mem_freq` (MHz), and `temperature` (degrees Celsius).
        device: The GPU's number in `nvidia-smi`, if it is not the one that runs the kernel.
        use_locked_clocks: Whether parameters lock the clocks, and do not set the application clocks.
        continuous_duration: The seconds over which energy is counted.
    """

    def __init__(
        self,
        observables: Sequence[str],
        device: int | None = None,
        save_all: bool = False,
        nvidia_smi_fallback: str | None = None,
        use_locked_clocks: bool = False,
        continuous_duration: float = 1,
    ) -> None:
        for name in observables:
            if name not in _POWER + _STATE:
                raise ValueError(
                    f"the observable {name!r} is not supported; use {', '.join(_POWER + _STATE)}"
                )
        if save_all:
            raise ValueError("save_all is not supported, since there is one reading for all the iterations")
        if nvidia_smi_fallback:
            raise ValueError("nvidia_smi_fallback is not supported; run with the right to set clocks")
        self.observables, self.device = list(observables), device
        self.use_locked_clocks, self.continuous_duration = use_locked_clocks, continuous_duration

    def _add_to(self, sensing: dict[str, Any]) -> None:
        """Asks for its observables in a `worker::Sensing`."""
        sensing["quantities"] += [name for name in self.observables if name in _STATE]
        if any(name in _POWER for name in self.observables):
            sensing |= {"energy": True, "window": float(self.continuous_duration)}
        if self.use_locked_clocks:
            sensing["locks_clocks"] = True
        if self.device is not None:
            sensing["gpu"] = int(self.device)

    def get_results(self) -> dict[str, Any]:
        # Energy and power come with the trial, since a finalist's are measured again.
        return {name: self.dev.measured[name] for name in self.observables if name in _STATE}


def get_nvml_gr_clocks(device: int, n: int | None = None, quiet: bool = False) -> dict[str, list[int]]:
    """`tune_params` with the core's clocks, or with `n` that are spread over them."""
    return _spread("nvml_gr_clock", _supported(device)["core_clocks"], n, quiet)


def get_nvml_mem_clocks(device: int, n: int | None = None, quiet: bool = False) -> dict[str, list[int]]:
    """Likewise for the memory's clocks."""
    return _spread("nvml_mem_clock", _supported(device)["memory_clocks"], n, quiet)


def get_nvml_pwr_limits(device: int, n: int | None = None, quiet: bool = False) -> dict[str, list[int]]:
    """Likewise for the power limits, in steps of 5 watts."""
    least, most = _supported(device)["power_limits"]
    return _spread("nvml_pwr_limit", range(5 * int(np.ceil(least / 5)), int(most) + 1, 5), n, quiet)


def _supported(device: int) -> Any:
    return json.loads(_native.supported_settings(device))


def _spread(name: str, values: Sequence[int], count: int | None, quiet: bool) -> dict[str, list[int]]:
    places = np.linspace(0, len(values) - 1, min(count or len(values), len(values)))
    chosen = [values[round(place)] for place in places]
    if not quiet:
        print(f"Using {name}: {chosen}")
    return {name: chosen}
