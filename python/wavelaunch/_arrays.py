"""Gives workers a script's arrays, and takes their outputs back.

An array is written once, to a file that workers map into their memory.
"""

import ctypes
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from wavelaunch._types import Array, Params

_LETTERS = {"b": "u", "u": "u", "i": "i", "f": "f"}


def select(value: Any, params: Params) -> Any:
    """What a `Tunable` stands for in a configuration. Anything else stands for itself."""
    return value.select_for_configuration(params) if hasattr(value, "select_for_configuration") else value


def is_tensor(value: object) -> bool:
    return any(kind.__module__ == "torch" and kind.__name__ == "Tensor" for kind in type(value).__mro__)


def is_cupys(value: object) -> bool:
    return hasattr(value, "__cuda_array_interface__") and hasattr(value, "get")


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def to_numpy(value: Any) -> Array:
    """It copies only what is not on the host."""
    if is_tensor(value):
        import torch

        tensor = value.detach().cpu().resolve_conj()
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.view(torch.int16)).view(bfloat16())
        return np.asarray(tensor)
    return np.asarray(value.get(order="A") if is_cupys(value) else value)


def hand_back(given: Any, output: Array, *, is_host: bool) -> Any:
    """An output, in its argument's kind of array. An argument that is where the kernel ran gets it too."""
    if is_tensor(given):
        import torch

        is_bfloat16 = given.dtype == torch.bfloat16
        tensor = torch.from_numpy(output.view(np.int16) if is_bfloat16 else output).view(given.dtype)
        if (given.device.type == "cpu") == is_host:
            given.detach().copy_(tensor)
        return tensor
    if is_cupys(given):
        import cupy

        with given.device:
            given[...] = array = cupy.asarray(output)
        return array
    if is_host and isinstance(given, np.ndarray) and given.flags.writeable:
        given[...] = output
    return output


def bfloat16() -> np.dtype[Any]:
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def _lane(dtype: np.dtype[Any]) -> str:
    """The tuner's name for the numbers that an element is made of, or for bytes if they differ."""
    if dtype.fields:
        parts = [field[0] for field in dtype.fields.values()]
        lanes = {_lane(part.base) for part in parts}
        is_packed = sum(part.itemsize for part in parts) == dtype.itemsize
        return lanes.pop() if len(lanes) == 1 and is_packed else "u8"
    if dtype.name == "bfloat16":
        return "bf16"
    if dtype.kind == "c" and dtype.itemsize <= 16:
        return f"f{dtype.itemsize * 4}"
    is_known = dtype.kind in _LETTERS and dtype.itemsize <= 8 and not dtype.name.startswith("float8")
    return f"{_LETTERS[dtype.kind]}{dtype.itemsize * 8}" if is_known else "u8"


def is_pinned(value: object) -> bool:
    """Whether CUDA has page-locked an array's memory in this process."""
    if not isinstance(value, np.ndarray):
        return False
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    memory_type, host, found = 2, 1, ctypes.c_uint()
    status = driver.cuPointerGetAttribute(
        ctypes.byref(found), memory_type, ctypes.c_uint64(value.ctypes.data)
    )
    return bool(status == 0 and found.value == host)


@dataclass
class Staged:
    """An array in a file, in the order that it has in memory."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"]

    @property
    def lane(self) -> str:
        return _lane(self.dtype)

    @property
    def lanes(self) -> int:
        return int(np.prod(self.shape)) * self.dtype.itemsize * 8 // int(self.lane.lstrip("ubif"))

    def read(self, path: Path | None = None) -> Array:
        """Its own contents, or an output that is laid out as it is."""
        return np.fromfile(path or self.path, self.dtype).reshape(self.shape, order=self.order)


class Stage:
    """The files in a search's scratch folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers = itertools.count()
        self._known: dict[int, object] = {}
        self._staged: dict[tuple[int, Path | None], Staged] = {}

    def identify(self, value: object) -> int:
        """An object's id. It keeps the object, so that no other can get that id."""
        self._known[id(value)] = value
        return id(value)

    def add(self, value: object, laid_as: Staged | None = None) -> Staged:
        """Writes an array, unless that is done. An answer is `laid_as` its argument."""
        key = (self.identify(value), laid_as.path if laid_as else None)
        if key not in self._staged:
            self._staged[key] = self._write(to_numpy(value), laid_as)
        return self._staged[key]

    def _write(self, array: Array, laid_as: Staged | None) -> Staged:
        if array.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be given to a kernel")
        array = array.astype(array.dtype.newbyteorder("=")) if not array.dtype.isnative else array
        order: Literal["C", "F"] = "F" if np.isfortran(array) else "C"
        if laid_as:
            array, order = array.reshape(laid_as.shape), laid_as.order
        path = self.folder / f"{next(self._numbers)}.array"
        try:
            with path.open("wb") as file:
                file.write(array.ravel(order).view(np.uint8).data)
        except OSError as error:
            error.strerror = f"{error.strerror}; make room in {self.folder.parent}, or set TMPDIR"
            raise
        return Staged(path, array.dtype, array.shape, order)
