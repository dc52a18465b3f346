"""Python expressions of a configuration's parameters, as scripts give them in strings."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

_WORD = re.compile(r"\w+")
_MODULES = {"math": math, "np": np, "numpy": np}


def substitute(text: str, values: Mapping[str, Any]) -> str:
    """The text with each name replaced by its value."""
    return _WORD.sub(lambda word: str(values.get(word[0], word[0])), text)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text.strip(), text, "eval")


def evaluate(text: str, params: Mapping[str, Any]) -> Any:
    return eval(_compiled(text), {**_MODULES, **params})


def calculate(text: str, params: Mapping[str, Any]) -> Any:
    """Like `evaluate`, but a value that is text is code, as it is in the kernel."""
    texts = {name: value for name, value in params.items() if isinstance(value, str)}
    return evaluate(substitute(text, texts), params)
