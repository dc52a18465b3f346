import json
import os
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import pytest
from support import STARTED, wait_until


@cache
def _backends():
    listed = subprocess.run(
        [sys.executable, "-m", "wavelaunch", "devices", "--json"], capture_output=True, check=True
    )
    return {device["backend"] for device in json.loads(listed.stdout)["devices"]}


def _has(need):
    if need in ("cuda", "opencl"):
        return need in _backends()
    if need == "ray":
        return find_spec(need) is not None
    return shutil.which({"cc": "c++"}.get(need, need)) is not None


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*names): backends and compilers, without which it is skipped")


def pytest_runtest_setup(item):
    required = os.environ.get("WAVELAUNCH_REQUIRE", "").split(",")
    for mark in item.iter_markers("needs"):
        for need in mark.args:
            if not _has(need):
                (pytest.fail if need in required else pytest.skip)(f"there is no {need}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, and must leave no temporary file. Its scripts end with it."""
    (tmp_path / "work").mkdir()
    (tmp_path / "temp").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    yield tmp_path / "work"
    while STARTED:
        # Its workers end when their input closes.
        with STARTED.pop() as process:
            process.kill()
    wait_until(lambda: not list((tmp_path / "temp").glob("wavelaunch-*")))
