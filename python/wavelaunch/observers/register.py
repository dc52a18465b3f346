"""The registers that a kernel needs."""

from typing import Any

from wavelaunch.observers.observer import BenchmarkObserver


class RegisterObserver(BenchmarkObserver):
    """Adds `num_regs`, the registers of each thread of a CUDA or HIP kernel."""

    def get_results(self) -> dict[str, Any]:
        return {"num_regs": self.dev.num_regs}
