"""Observers add to each result what they measure of its configuration."""

from wavelaunch.observers.observer import BenchmarkObserver, IterationObserver, OutputObserver

__all__ = ["BenchmarkObserver", "IterationObserver", "OutputObserver"]
