"""What a worker is told of a script's kernel, and of each configuration."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wavelaunch._arrays import Stage, Staged, is_array, is_pinned, select
from wavelaunch._expressions import substitute
from wavelaunch._grid import Grid
from wavelaunch._source import Source
from wavelaunch._space import plain
from wavelaunch._types import Params
from wavelaunch._verification import RELATIVE_TOLERANCE, Verification

# With `nvcc` these shape only the host's code, and NVRTC refuses them.
_HOST_OPTION = re.compile(r"-O\d|(-Xcompiler|--compiler-options)[= ].*")


class Kernel(Protocol):
    @property
    def is_host(self) -> bool: ...

    def variant(self, params: Params, stage: Stage) -> tuple[str, dict[str, Any] | None]:
        """A name for a configuration's arguments, and a `worker::Variant` unless it needs none."""

    def common(self, params: Params, stage: Stage) -> dict[str, Any]:
        """The `jobs::Kernel` of all the configurations that have this one's arguments."""


@dataclass
class ScriptKernel:
    """The kernel of `tune_kernel` or `run_kernel`."""

    name: str
    source: Source
    grid: Grid
    arguments: Sequence[Any]
    constants: Mapping[str, Any]
    defines: Mapping[str, Any] | None
    options: Sequence[str]
    # There is none for a kernel that is only run.
    verification: Verification | None

    def __post_init__(self) -> None:
        if isinstance(self.options, str):
            raise TypeError(f"compiler_options must be a list, such as [{self.options!r}]")
        if not isinstance(self.arguments, list | tuple):
            raise TypeError("arguments must be a list")
        if self.constants and self.source.language not in ("cuda", "hip"):
            raise ValueError("cmem_args is only for CUDA and HIP; pass the array as an argument")
        if self.grid.smem_args and self.is_host:
            raise ValueError("smem_args is not for host code")

    @property
    def is_host(self) -> bool:
        return self.source.is_host

    def digest(self) -> str | None:
        """Changes with the source and its options, unless a function makes the source."""
        if self.source.generator:
            return None
        parts = [self.source.text({}).splitlines(), self.source.others, list(self.options)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def selected(self, params: Params) -> list[Any]:
        return [select(argument, params) for argument in self.arguments]

    def checked_here(self, params: Params, stage: Stage) -> list[int] | None:
        """The arguments whose outputs come back to this process, unless it has nothing to check."""
        arguments, verification = self.selected(params), self.verification
        arrays = [position for position, argument in enumerate(arguments) if is_array(argument)]
        if verification is None:
            return arrays
        answers = verification.answers(arguments, params)
        if answers is None:
            return arrays if verification.verify or verification.is_observed else None
        wanted = [
            at
            for at in arrays
            if (answer := answers[at]) is not None
            and not verification.is_for_a_worker(at, arguments[at], stage.add(arguments[at]), answer)
        ]
        return wanted if wanted or verification.verify or verification.is_observed else None

    def variant(self, params: Params, stage: Stage) -> tuple[str, dict[str, Any]]:
        sides, counts = self.grid.group_size(params), self.grid.group_count(params)
        defines = self._defines(params, sides, counts)
        is_varied = self.source.generator or self.source.others
        variant = {
            "text": self._with_others(self.source.text(params), defines, stage) if is_varied else None,
            "name": substitute(self.name, _in_c(params)),
            "defines": defines,
            "defines_are_all": self.defines is not None,
            "group_size": sides,
            "group_count": counts,
            "shared_bytes": self.grid.shared_bytes(params),
        }
        answers = self.verification and self.verification.answers(self.arguments, params)
        given = [*self.selected(params), *(select(it, params) for it in self.constants.values())]
        return str([stage.identify(value) for value in [*given, *(answers or [])]]), variant

    def _defines(self, params: Params, sides: list[int], counts: list[int]) -> dict[str, Any]:
        defines: dict[str, Any] = {}
        if self.defines is None:
            defines |= zip(self.grid.names, sides, strict=True)
            defines |= zip(["grid_size_x", "grid_size_y", "grid_size_z"], counts, strict=True)
            defines |= params
        for name, value in (self.defines or {}).items():
            text = substitute(value, _in_c(params)) if isinstance(value, str) else value
            defines[name] = value(params) if callable(value) else text
        for name, value in defines.items():
            if not name.isidentifier():
                raise ValueError(f"{name!r} cannot be defined in a kernel; use letters, digits and `_`")
            defines[name] = re.sub(r"\\?[\r\n]+|\t", " ", value) if isinstance(value, str) else plain(value)
        return defines

    def _with_others(self, text: str, defines: Mapping[str, Any], stage: Stage) -> str:
        """Names copies of the text's other files, with the macros too, since it may read them as it runs."""
        # A device's compiler has those for unrolling as constants.
        macros = "".join(
            f"#define {name} {value}\n"
            for name, value in _in_c(defines).items()
            if self.is_host or "loop_unroll_factor" not in name
        )
        for name, own in self.source.others.items():
            contents = f"{macros}#line 1\n{own}".encode()
            copy = stage.folder / f"{hashlib.sha256(contents).hexdigest()[:32]}{Path(name).suffix}"
            if not copy.exists():
                copy.write_bytes(contents)
            text = re.sub(f'(?<=["<]){re.escape(name)}(?=[">])', copy.as_posix(), text)
        return text

    def common(self, params: Params, stage: Stage) -> dict[str, Any]:
        text = self.variant(params, stage)[1]["text"] or self.source.text(params)
        compiler = self.source.compiler(text)
        arguments = self.selected(params)
        answers = (self.verification and self.verification.answers(arguments, params)) or []
        args = []
        for position, argument in enumerate(arguments):
            arg = self._arg(f"argument {position}", argument, stage)
            arg["pinned"] = Path(compiler or "").stem == "nvcc" and is_pinned(argument)
            if self.verification:
                arg["watched"] = self.verification.rejects_nothing and is_array(argument)
                answer, staged = answers[position] if answers else None, stage.add(argument)
                if answer is not None and self.verification.is_for_a_worker(
                    position, argument, staged, answer
                ):
                    arg["answer"] = _mapped(stage.add(answer, laid_as=staged))
                    arg |= {"output": True, "tolerance": [float(self.verification.atol), RELATIVE_TOLERANCE]}
            args.append(arg)
        for name, value in self.constants.items():
            arg = self._arg(f"cmem_args[{name!r}]", select(value, params), stage)
            args.append(arg | {"constant": name, "symbol_only": True, "read_only": True})
        return {
            "language": self.source.language,
            "name": substitute(self.name, _in_c(params)),
            "file": self.source.file,
            "text": text,
            "options": self._options(),
            "compiler": compiler,
            "returns_time": self.is_host and self.verification is not None,
            "range": [],
            "group_size": [],
            "per_item": [],
            "per_group": [],
            "group_count": ["1"] * 3,
            "args": args,
        }

    def _arg(self, what: str, value: Any, stage: Stage) -> dict[str, Any]:
        if not (is_array(value) or isinstance(value, np.generic)):
            raise TypeError(
                f"{what} is a {type(value).__name__}, which does not say what type the kernel takes; "
                "give an array, or a scalar such as numpy.int32(1)"
            )
        staged = stage.add(value)
        if self.is_host and not is_array(value) and staged.lanes > 1:
            raise TypeError(f"{what} is a {staged.dtype} scalar, which host code must take in an array")
        return {
            "element": staged.lane,
            "len": staged.lanes if is_array(value) else None,
            "fill": _mapped(staged),
            "output": False,
            "read_only": False,
            "symbol_only": False,
        }

    def _options(self) -> list[str]:
        options = [str(option) for option in self.options]
        folders = {str(Path(name).parent) for name in self.source.others}
        if self.is_host:
            # Kernel Tuner builds in the working folder, and asks for no optimisation of its own.
            level = [] if any(option.startswith("-O") for option in options) else ["-O0"]
            return [*level, *options, *(f"-I{folder}" for folder in sorted(folders | {"."}))]
        if self.source.language == "cuda":
            options = [option for option in options if not _HOST_OPTION.fullmatch(option)]
        return [*options, *(f"-I{folder}" for folder in sorted(folders))]


def _in_c(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: int(value) if isinstance(value, bool | np.bool_) else value for name, value in values.items()
    }


def _mapped(staged: Staged) -> dict[str, str]:
    return {"Mapped": str(staged.path)}
