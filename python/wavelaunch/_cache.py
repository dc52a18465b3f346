"""Whether a cache file is of this search, by Kernel Tuner's rules."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wavelaunch import _native, util
from wavelaunch._results import warn
from wavelaunch._types import FileName

# Our own key, for a digest of the kernel's source and options.
SOURCE = "wavelaunch_source"


@dataclass
class Cache:
    path: Path
    # What the file says of its search, if it exists.
    head: dict[str, Any] | None
    # Each entry's values, with commas between them.
    keys: list[str]

    @staticmethod
    def named(name: FileName, *, simulates: bool) -> "Cache":
        name = os.fspath(name)
        is_whole = name.endswith(".json") or (simulates and name.endswith(".json.gz"))
        path = Path(name if is_whole else f"{name}.json").absolute()
        head, keys = _native.cache_outline(path) or (None, [])
        if head is None and simulates:
            raise ValueError(f"simulation_mode needs a cache that exists, and there is no {path}")
        return Cache(path, json.loads(head) if head else None, keys)

    def most_threads(self, side_names: list[str]) -> int:
        """The largest group of its device: the usual limit, unless it has a result for a larger one."""
        names = (self.head or {}).get("tune_params_keys", [])
        configs = (dict(zip(names, key.split(","), strict=False)) for key in self.keys)
        sides = ([config.get(name, "") for name in side_names] for config in configs)
        return max([1024, *(math.prod(int(side) for side in own if side.isdecimal()) for own in sides)])

    def check(self, own: dict[str, Any]) -> None:
        """Takes the head that a new file would have."""
        if self.head is None:
            return
        own = json.loads(json.dumps(own, cls=util.NpEncoder))
        for key, what in [
            ("device_name", "device"),
            ("kernel_name", "kernel"),
            ("problem_size", "problem_size"),
            ("tune_params_keys", "list of parameters"),
        ]:
            theirs = self.head.get(key, own[key] if key == "problem_size" else None)
            if own[key] != "callable" and _comparable(theirs) != _comparable(own[key]):
                raise ValueError(
                    f"{self.path} has results for a different {what}: {theirs!r}, where this search has "
                    f"{own[key]!r}; name another cache"
                )
        if own.get(SOURCE) and self.head.get(SOURCE) not in (None, own[SOURCE]):
            warn([f"{self.path} was begun with another source or other options, and has results of those"])


def _comparable(value: object) -> list[str]:
    return [str(part).strip() for part in np.ravel(np.array(value, dtype=object))]
