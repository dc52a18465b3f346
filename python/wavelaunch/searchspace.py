"""The space, as a strategy of your own sees it."""

import itertools
import random
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from wavelaunch import _native
from wavelaunch._grid import side_names
from wavelaunch._space import Parameters
from wavelaunch._types import Restriction

# A value for each parameter, in the order of `tune_params`.
Config: TypeAlias = tuple[Any, ...]


class Searchspace:
    """The valid configurations."""

    def __init__(
        self,
        tune_params: Mapping[str, Iterable[Any]],
        restrictions: Restriction | Iterable[Restriction] | None,
        max_threads: int,
        block_size_names: Sequence[str] | None = None,
    ) -> None:
        parameters = Parameters(tune_params)
        names = side_names(block_size_names, tune_params)
        self._adopt(parameters, parameters.space(restrictions).with_product_at_most(names, max_threads), None)

    @classmethod
    def _of(cls, parameters: Parameters, space: _native.Space, seed: int | None) -> "Searchspace":
        made = cls.__new__(cls)
        made._adopt(parameters, space, seed)
        return made

    def _adopt(self, parameters: Parameters, space: _native.Space, seed: int | None) -> None:
        self._parameters, self._space = parameters, space
        self._random = random if seed is None else random.Random(seed)
        self.tune_params = parameters.values
        self.param_names = list(parameters.values)
        self.params_values = tuple(tuple(values) for values in parameters.values.values())
        self.num_params = len(self.param_names)
        self.size = len(space)

    def get_param_configs_at_indices(self, indices: Sequence[int]) -> list[Config]:
        return [tuple(self._parameters.params(self._space[index]).values()) for index in indices]

    def sorted_list(self) -> list[Config]:
        return self.get_param_configs_at_indices(range(self.size))

    def get_list_dict(self) -> dict[Config, int]:
        return {config: index for index, config in enumerate(self.list)}

    def get_param_config_index(self, param_config: Sequence[Any]) -> int | None:
        positions = self._parameters.positions(param_config)
        return None if positions is None else self._space.find(positions)

    def is_param_config_valid(self, param_config: Sequence[Any]) -> bool:
        return self.get_param_config_index(param_config) is not None

    def get_random_sample(self, num_samples: int) -> list[Config]:
        """They are all different, so there may be fewer."""
        return self.get_param_configs_at_indices(
            self._random.sample(range(self.size), min(num_samples, self.size))
        )

    def get_neighbors(self, param_config: Sequence[Any], neighbor_method: str | None = None) -> list[Config]:
        """The valid configurations near one, which need not be valid itself.

        By `"Hamming"` they differ in one parameter. By `"strictly-adjacent"` each parameter is at most
        one place away in its list, and by `"adjacent"` one place among the values that are ever valid.
        """
        own = self._parameters.positions(param_config)
        if own is None:
            raise ValueError(f"{param_config!r} does not have one of its values for each parameter")
        if neighbor_method in (None, "Hamming"):
            changed = ([*own[:at], to, *own[at + 1 :]] for at, count in self._counts for to in range(count))
            near: Iterable[Sequence[int]] = changed
        elif neighbor_method in ("adjacent", "strictly-adjacent"):
            is_strict = neighbor_method == "strictly-adjacent"
            choices = [range(count) for _, count in self._counts] if is_strict else self._used
            near = itertools.product(*map(_around, choices, own))
        else:
            raise ValueError(f"neighbor_method={neighbor_method!r} is not supported")
        found = (self._space.find(positions) for positions in near if [*positions] != own)
        return self.get_param_configs_at_indices([index for index in found if index is not None])

    get_neighbors_no_cache = get_neighbors

    def get_random_neighbor(
        self, param_config: Sequence[Any], neighbor_method: str | None = None
    ) -> Config | None:
        neighbors = self.get_neighbors(param_config, neighbor_method)
        return self._random.choice(neighbors) if neighbors else None

    @property
    def _counts(self) -> Sequence[tuple[int, int]]:
        return [*enumerate(map(len, self.params_values))]

    @cached_property
    def _used(self) -> Sequence[Sequence[int]]:
        """For each parameter, the positions that some valid configuration has."""
        configs = (self._space[index] for index in range(self.size))
        return [sorted(set(column)) for column in zip(*configs, strict=True)]

    @cached_property
    def list(self) -> Sequence[Config]:
        return self.sorted_list()


def _around(choices: Sequence[int], own: int) -> Sequence[int]:
    below, above = [it for it in choices if it < own], [it for it in choices if it > own]
    return [*below[-1:], own, *above[:1]]
