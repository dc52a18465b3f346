import re
from pathlib import Path

import pytest


@pytest.mark.needs("cc")
def test_the_examples_run(folder):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert len(examples) == 3
    exec("\n".join(examples), {})
    assert "tile = <b>" in (folder / "transpose.html").read_text(encoding="utf-8")
