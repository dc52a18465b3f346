"""The tuner's strategies by name, as in `strategies.minimize`, and what one of your own is built on."""

from dataclasses import dataclass

from wavelaunch import _native
from wavelaunch.strategies import common, wrapper

__all__ = ["common", "wrapper"]


@dataclass(frozen=True)
class BuiltIn:
    """A strategy of the tuner's, which runs there and not in Python."""

    name: str

    def __str__(self) -> str:
        return self.name


def __getattr__(name: str) -> BuiltIn:
    try:
        _native.check_strategy(name)
    except ValueError as error:
        raise AttributeError(str(error)) from None
    return BuiltIn(name)
