"""A kernel's source, and the language and compiler that it calls for."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from wavelaunch import _native
from wavelaunch._types import KernelSource, Params

HOST_LANGUAGES = ("c", "cpp", "fortran")
_LANGUAGES = {
    **dict.fromkeys(["CUDA", "CUPY", "NVCUDA", "PYCUDA"], "cuda"),
    **dict.fromkeys(["C", "C++"], "cpp"),
    "FORTRAN": "fortran",
    "HIP": "hip",
    "OPENCL": "opencl",
}
_ENDINGS = {"cuda": "cu", "hip": "hip", "opencl": "cl", "cpp": "cc", "fortran": "F90"}
_FORTRAN_COMPILER = re.compile(r"fort|ftn|ifx|flang|f9[05]")
_FORTRAN_FILE = re.compile(r"\.(f\d*|for|ftn|fpp)$", re.IGNORECASE)
_C_COMPILER = re.compile(r"(.*-)?(g?cc|clang|nvc|icx)(-[\d.]+)?")
_DEVICE_CODE = re.compile(r"__global__|__syncthreads|threadIdx")
_CUDA_CALLS = re.compile(r"#include <cuda|cudaMemcpy")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NEEDS_CPP_LINKAGE = re.compile(r'extern "C"|\btemplate\b|#\s*include\s*[<"][\w/]+(\.hpp|\.cuh)?[>"]')


def _file_named(source: object) -> Path | None:
    # Code has more than one line, or some brackets.
    is_name = isinstance(source, str) and not re.search(r"[\n(){};]", source)
    if isinstance(source, str | os.PathLike) and (is_name or not isinstance(source, str)):
        if not Path(source).is_file():
            raise FileNotFoundError(f"the kernel_source {os.fspath(source)!r} is neither code nor a file")
        return Path(source)
    return None


class Source:
    """It holds the text of its files, and so can be sent to another machine."""

    def __init__(self, sources: KernelSource, lang: str | None, compiler: str | None) -> None:
        first, *others = (
            [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else sources
        )
        file = _file_named(first)
        self.generator: Callable[[Params], str] | None = first if callable(first) else None
        if self.generator and lang is None:
            raise TypeError("a kernel_source that is a function needs a `lang`")
        if not (file or self.generator or isinstance(first, str)):
            raise TypeError(f"a kernel_source is code, a file or a function, and this is {first!r}")
        self._text = _native.read_source(file) if file else first if isinstance(first, str) else ""
        # The files that the first includes or reads, by the names that it has for them.
        self.others: dict[str, str] = {}
        for other in others:
            if (other_file := _file_named(other)) is None:
                raise ValueError("in a list for kernel_source, all but the first must be files")
            self.others[str(other)] = _native.read_source(other_file)
        self.language = self._language(lang, file, compiler)
        self.file = str(file or f"kernel.{_ENDINGS[self.language]}")
        if self.language == "cpp" and self.file.endswith(".c"):
            self.language = "c" if _C_COMPILER.fullmatch(Path(compiler or "").name) else "cpp"
        self._compiler = compiler

    @property
    def is_host(self) -> bool:
        return self.language in HOST_LANGUAGES

    @property
    def offloads(self) -> bool:
        """Whether it is host code whose compiler is one of NVIDIA's or AMD's."""
        return Path(self.compiler(self._text) or "").name.startswith(("nv", "hipcc"))

    def _language(self, lang: str | None, file: Path | None, compiler: str | None) -> str:
        if lang is None:
            is_opencl = re.search(r"__kernel|\bkernel\s+void\b", self._text)
            lang = "CUDA" if "__global__" in self._text else "OpenCL" if is_opencl else "C"
        if lang.upper() not in _LANGUAGES:
            raise ValueError(f"lang={lang!r} is not supported; use CUDA, HIP, OpenCL, C or Fortran")
        is_fortran = _FORTRAN_COMPILER.search(Path(compiler or "").name) or _FORTRAN_FILE.search(str(file))
        language = _LANGUAGES[lang.upper()]
        return "fortran" if language == "cpp" and is_fortran else language

    def compiler(self, text: str) -> str | None:
        """That of host code, unless it is the usual one for its language."""
        if self.language != "cpp" or self._compiler not in (None, "g++"):
            return self._compiler if self.is_host else None
        has_device_code = self.file.endswith(".cu") or _DEVICE_CODE.search(text)
        if has_device_code or (_CUDA_CALLS.search(text) and shutil.which("nvcc")):
            return "nvcc"
        return self._compiler

    def text(self, params: Params) -> str:
        text = self.generator(dict(params)) if self.generator else self._text
        if not isinstance(text, str):
            raise TypeError(f"the kernel_source function must return a string, and it gave {text!r}")
        # Kernel Tuner builds C as C++ in this way, so scripts count on it to link with C libraries.
        if self.language == "cpp" and not _NEEDS_CPP_LINKAGE.search(_COMMENT.sub("", text)):
            return f'extern "C" {{\n#line 1\n{text}\n}}'
        return text
