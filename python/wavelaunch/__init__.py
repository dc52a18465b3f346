"""Tunes CUDA, HIP, OpenCL, C, C++ and Fortran kernels, with Kernel Tuner's interface."""

from wavelaunch import _native, _program, _unsupported, accuracy, file_utils, observers, strategies, util
from wavelaunch._t1 import tune_kernel_T1
from wavelaunch.interface import run_kernel, tune_kernel

__version__ = _native.VERSION
__all__ = [
    "accuracy",
    "file_utils",
    "observers",
    "run_kernel",
    "strategies",
    "tune_kernel",
    "tune_kernel_T1",
    "util",
]

_program.register()
_unsupported.register()


def __getattr__(name: str) -> object:
    return _unsupported.refuse_attribute(__name__, name)
