import json
import os
import platform
import signal
import subprocess

import pytest
from support import ANSWER, SCALE, column, failures, start_script, tune, wait_until
from wavelaunch import file_utils, tune_kernel_T1, util

pytestmark = pytest.mark.needs("cc")

ENTRIES = [
    '"1": {"cost": 1, "time": 50.0, "times": [50.0], "theirs": [NaN, 1e400], "compile_time": 4000},',
    '"2": {"cost": 2, "__error__": "CompilationFailedConfig", "compile_time": 4000},',
]


def begun_by_kernel_tuner(path, entries=ENTRIES, **changes):
    """A cache that was left open."""
    head = {
        "device_name": platform.processor(),
        "kernel_name": "scale",
        "problem_size": 100,
        "tune_params_keys": ["cost"],
        "tune_params": {"cost": [1, 2, 3]},
        "objective": ["time"],
    }
    path.write_text(json.dumps(head | changes, indent="")[:-2] + ',\n"cache": {\n' + "\n".join(entries))


def read_open(path):
    """As Kernel Tuner and its dashboard read one."""
    text = path.read_text().strip()
    return json.loads(text if text.endswith("}\n}") else text.removesuffix(",") + "}\n}")


def test_a_cache_of_kernel_tuner_goes_on_and_keeps_its_entries(folder):
    begun_by_kernel_tuner(folder / "c.json", [*ENTRIES, '"3": {"cost": 3, "ti'])
    results, env = tune({"cost": [1, 2, 3, 60]}, cache="c", metrics={"half": "time / 2"})
    assert column(results, "half") == [25, None, pytest.approx(1.5), pytest.approx(30)]
    assert isinstance(results[1]["__error__"], util.CompilationFailedConfig)
    assert env["best_config"]["cost"] == 3
    text = (folder / "c.json").read_text()
    assert all(entry in text for entry in ENTRIES) and text.endswith("}\n}")
    assert list(json.loads(text)["cache"]) == ["1", "2", "3", "60"]


@pytest.mark.parametrize(
    "change",
    [{"device_name": "other"}, {"kernel_name": "k"}, {"problem_size": [5]}, {"tune_params_keys": ["a"]}],
)
def test_a_cache_of_another_search_is_refused_and_left(folder, change):
    begun_by_kernel_tuner(folder / "c.json", **change)
    before = (folder / "c.json").read_bytes()
    with pytest.raises(ValueError, match="has results for a different"):
        tune({"cost": [1]}, cache="c.json")
    assert (folder / "c.json").read_bytes() == before


@pytest.mark.parametrize("text", ['{"results": []}', "[1]", "no"])
def test_another_file_is_refused_and_left(folder, text):
    (folder / "c.json").write_text(text)
    with pytest.raises(ValueError, match=r"c\.json"):
        tune({"cost": [1]}, cache="c.json")
    assert (folder / "c.json").read_text() == text


def test_a_mistake_that_is_mended_does_not_stay_in_the_cache():
    with pytest.raises(RuntimeError):
        tune({"cost": [1]}, answer=[ANSWER[0] + 1, None, None], cache="c")
    assert failures(tune({"cost": [1]}, answer=ANSWER, cache="c")[0]) == [None]
    with pytest.warns(UserWarning, match="another source"):
        tune({"cost": [1]}, SCALE + "#error", cache="c")


def test_a_wrong_result_stays_wrong_for_a_search_that_cannot_tell():
    for answer in (ANSWER, None):
        with pytest.warns(UserWarning, match="rejected"):
            _, env = tune({"offset": [0, 1], "cost": ["2 - offset"]}, answer=answer, cache="c")
        assert env["best_config"]["offset"] == 0


def test_a_simulation_runs_nothing_and_spends_the_recorded_time(folder):
    begun_by_kernel_tuner(folder / "c.json", device_name="far away")
    before = (folder / "c.json").read_bytes()
    simulate = {"source": "", "cache": "c", "simulation_mode": True}
    results, env = tune({"cost": [1, 2]}, **simulate)
    assert column(results, "time") == [50, None]
    assert (env["device_name"], env["simulated_time"]) == ("far away", 8000)
    assert len(tune({"cost": [1, 2]}, strategy_options={"time_limit": 3}, **simulate)[0]) == 1
    with pytest.raises(RuntimeError, match="no result for cost=3"):
        tune({"cost": [1, 2, 3]}, **simulate)
    assert (folder / "c.json").read_bytes() == before


def test_the_cache_and_the_page_follow_the_search(folder):
    """A reader keeps the file open, and takes what is new as entries that each end in a comma."""
    seen, reader = [], []

    def look(result):
        if result["cost"] == 20:
            reader.append((folder / "c.json").open())
            seen.extend(json.loads(reader[0].read()[:-1] + "}\n}")["cache"])
            wait_until(lambda: (folder / "p.html").exists())
            assert "has made 1 of its 3 trials" in (folder / "p.html").read_text()
        if result["cost"] == 30:
            seen.extend(json.loads("{" + reader[0].read().strip()[:-1] + "}"))
            reader[0].close()
            with pytest.raises(ValueError, match="another search is using it"):
                tune({"cost": [1]}, cache="c")

    tune({"cost": [10, 20, 30]}, cache="c", html="p.html", metrics={"look": look})
    assert seen == ["10", "20"]
    assert "location.reload" not in (folder / "p.html").read_text()


@pytest.mark.parametrize("stop", ["ctrl_c", "interrupt", "kill"])
def test_a_search_that_is_stopped_in_a_long_kernel_loses_no_trial(folder, stop):
    script = """
stall = '#if cost == 3\\n fclose(fopen("stalled", "w")); sleep(600);\\n#endif\\n return'
source = "#include <stdio.h>\\n#include <unistd.h>\\n" + SCALE.replace("return", "\\n" + stall)
try:
    tune({"cost": [1, 2, 3]}, source, cache="c")
except KeyboardInterrupt as interrupt:
    print(column(interrupt.results, "cost"))
"""
    process = start_script(script, stdout=subprocess.PIPE, start_new_session=True)
    wait_until((folder / "stalled").exists)
    (os.killpg if stop == "ctrl_c" else os.kill)(
        process.pid, signal.SIGKILL if stop == "kill" else signal.SIGINT
    )
    assert process.communicate(timeout=60)[0] == ("" if stop == "kill" else "[1, 2]\n")
    assert list(read_open(folder / "c.json")["cache"]) == ["1", "2"]


def test_t1_in_and_t4_out(folder):
    (folder / "scale.c").write_text(SCALE)
    vector = {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]"}
    job = {
        "ConfigurationSpace": {
            "TuningParameters": [{"Name": "cost", "Type": "int", "Values": "[4, 3, 2, 1]"}],
            "Conditions": [{"Expression": "cost != 3", "Parameters": ["cost"]}],
        },
        "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 2}],
        "KernelSpecification": {
            "Language": "C",
            "KernelName": "scale",
            "KernelFile": "scale.c",
            "ProblemSize": [100],
            "SimulationInput": "c.json",
            "Arguments": [
                {"Name": "y", "FillType": "Constant", "FillValue": 0, **vector},
                {"Name": "x", "FillType": "Random", **vector},
                {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 100},
            ],
        },
    }
    (folder / "job.json").write_text(json.dumps(job))
    results, env = tune_kernel_T1("job.json", "c.json", output_T4=False)
    assert column(results, "time") == pytest.approx([4, 2]) and env["best_config"]["cost"] == 2
    metadata, t4 = tune_kernel_T1(folder / "job.json", simulation_mode=True)
    assert metadata["schema_version"] == t4["schema_version"] == "1.0.0"
    assert [entry["configuration"] for entry in t4["results"]] == [{"cost": 4}, {"cost": 2}]
    file_utils.store_output_file("out/t4", results, {"cost": [4, 2]})
    assert json.loads((folder / "out/t4.json").read_text()) == t4
