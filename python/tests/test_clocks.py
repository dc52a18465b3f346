"""Clocks and the power limit are only ever set on the stand-in library in nvml.c."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import SCALE, column, start_script, wait_until

pytestmark = [
    pytest.mark.needs("cc"),
    pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's loader"),
]

# The clocks are not the GPU's usual ones, and must still come back.
ORIGINAL = [222, 77, 15000, 0, 0, 1]

START = """
import json
from wavelaunch.observers.nvml import *
# The kernel tells the state that it runs in.
HEADERS = "#include <stdio.h>\\n#include <stdlib.h>\\n#include <unistd.h>\\n"
SOURCE = HEADERS + SCALE.replace("return cost", '''
    int core, memory, milliwatts, locked;
    FILE *gpu = fopen(getenv("STAND_IN_GPU"), "r");
    fscanf(gpu, "%d %d %d %d", &core, &memory, &milliwatts, &locked);
    fclose(gpu);
    if (cost == 2) { fclose(fopen("stalled", "w")); sleep(600); }
    if (cost == 3) abort();
    return milliwatts + (locked ? locked + 0.5 : core)''')
"""


class Gpu:
    def __init__(self, path):
        self.path = path
        self.set(ORIGINAL)

    def set(self, state):
        self.path.write_text("".join(f"{field:8}" for field in state))

    @property
    def state(self):
        return [int(field) for field in self.path.read_text().split()]


def run(script):
    process = start_script(START + script, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    out, errors = process.communicate(timeout=120)
    return json.loads(out) if process.returncode == 0 else errors


@pytest.fixture
def gpu(folder, monkeypatch):
    source = Path(__file__).with_name("nvml.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", folder / "libnvidia-ml.so.1"], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_GPU", str(folder / "gpu"))
    gpu = Gpu(folder / "gpu")
    # No test goes on unless it is the stand-in that answers.
    asked = run("print(json.dumps(get_nvml_gr_clocks(0, 2, True) | get_nvml_pwr_limits(0, quiet=True)))")
    assert asked == {"nvml_gr_clock": [333, 111], "nvml_pwr_limit": [5, 10, 15]}
    return gpu


def test_each_configuration_runs_as_it_says_and_is_observed(gpu):
    results = run("""
nvml = NVMLObserver(["nvml_power", "core_freq", "mem_freq", "temperature"], continuous_duration=0.1)
params = {"nvml_gr_clock": [111, 333], "nvml_pwr_limit": [5], "cost": [1, 3]}
print(json.dumps(tune(params, SOURCE, observers=[nvml])[0][::2]))""")
    assert column(results, "time") == pytest.approx([5111, 5333])
    assert column(results, "nvml_power") == pytest.approx([11.1, 33.3], rel=0.25)
    assert [(it["core_freq"], it["mem_freq"], it["temperature"]) for it in results] == [
        (111, 77, 41),
        (333, 77, 41),
    ]
    assert "nvml_energy" not in results[0] and gpu.state == ORIGINAL


def test_locked_clocks(gpu):
    results = run("""
nvml = NVMLObserver([], use_locked_clocks=True)
print(json.dumps(tune({"nvml_gr_clock": [111], "nvml_mem_clock": [7]}, SOURCE, observers=[nvml])[0]))""")
    assert column(results, "time") == pytest.approx([15111.5]) and gpu.state == ORIGINAL


def test_nothing_is_set_unless_a_parameter_names_it(gpu):
    written = gpu.path.stat().st_mtime_ns
    assert (
        run("print(tune({'cost': [1]}, observers=[NVMLObserver(['core_freq'])])[0][0]['core_freq'])") == 222
    )
    assert "needs an NVMLObserver" in run("tune({'nvml_gr_clock': [111]})")
    assert gpu.path.stat().st_mtime_ns == written


def test_among_several_gpus_cudas_number_is_not_taken_for_nvmls(gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_HAS_TWO", "1")
    script = "print(tune({'nvml_gr_clock': [111]}, SOURCE, observers=[NVMLObserver([], %s)])[0][0]['time'])"
    assert "CUDA's GPU 0 was not found in NVML" in run(script.replace("%s", "device=None"))
    assert run(script.replace("%s", "device=0")) == pytest.approx(15111) and gpu.state == ORIGINAL


def test_a_refusal_or_an_exception_leaves_the_gpu_as_it_was(gpu):
    tune = "tune({'nvml_pwr_limit': [5], 'nvml_gr_clock': [111, 100]}, observers=[NVMLObserver([])]"
    assert "cannot be set to nvml_pwr_limit=5, nvml_gr_clock=100" in run(tune + ")")
    assert gpu.state == ORIGINAL
    assert "ZeroDivisionError" in run(tune + ", metrics={'m': '1 / 0'})")
    assert gpu.state == ORIGINAL
    gpu.set([*ORIGINAL[:-1], 0])
    assert "root's rights" in run(tune + ")")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_whole_group_leaves_the_gpu_as_it_was(gpu, folder, monkeypatch, how):
    params = {"nvml_gr_clock": [111], "nvml_pwr_limit": [5], "cost": [2]}
    script = f"tune({params}, SOURCE, observers=[NVMLObserver([])])"
    # What is killed cannot remove its files.
    monkeypatch.setenv("TMPDIR", str(folder))
    process = start_script(START + script, start_new_session=True)
    wait_until((folder / "stalled").exists)
    assert gpu.state[:3] == [111, 77, 5000]
    if how == signal.SIGKILL:
        assert "another search is setting" in run(
            "tune({'nvml_pwr_limit': [10]}, observers=[NVMLObserver([])])"
        )
    os.killpg(process.pid, how)
    process.wait(60)
    wait_until(lambda: gpu.state == ORIGINAL)


def test_a_job_has_them_too(gpu, folder):
    (folder / "scale.c").write_text(SCALE)
    (folder / "job.toml").write_text("""
[kernel]
file = "scale.c"
name = "scale"
returns_time = true
args = [{ type = "f32", shape = [9] }, { type = "f32", shape = [9], fill = "random" },
    { type = "i32", value = 9 }]
[params]
nvml_gr_clock = [333, 111]
[tuner]
nvml_device = 0
observe = ["core_freq", "temperature"]
metrics = { warmth = "temperature + core_freq" }
minimize = "energy"
""")
    # The second run has only the trials of the first to go by.
    for _ in range(2):
        command = [sys.executable, "-m", "wavelaunch", "tune", "job.toml", "--json"]
        best = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["best"]
        assert best["metrics"] == {"core_freq": 111, "temperature": 41, "warmth": 152}
        assert gpu.state == ORIGINAL
