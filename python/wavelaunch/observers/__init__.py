"""Observers add to each result what they measure of its configuration."""

from wavelaunch import _unsupported
from wavelaunch.observers.observer import BenchmarkObserver, IterationObserver, OutputObserver

__all__ = ["BenchmarkObserver", "IterationObserver", "OutputObserver"]


def __getattr__(name: str) -> object:
    return _unsupported.refuse_attribute(__name__, name)
