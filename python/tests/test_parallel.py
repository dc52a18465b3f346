import json
import os

import pytest
from support import ANSWER, SCALE, column, failures, tune, wait_until
from wavelaunch.observers import BenchmarkObserver

pytestmark = pytest.mark.needs("cc", "ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    import ray

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    tests = {"env_vars": {"PYTHONPATH": os.path.dirname(__file__)}}
    ray.init(
        "local",
        num_cpus=2,
        num_gpus=0,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        runtime_env=tests,
        object_store_memory=1 << 27,
    )
    yield
    ray.shutdown()


class Where(BenchmarkObserver):
    """It kills its process at one cost."""

    def __init__(self, fatal=None):
        self.fatal = fatal

    def register_configuration(self, params):
        if params["cost"] == self.fatal:
            os._exit(1)

    def get_results(self):
        return {"process": os.getpid()}


class Meet(Where):
    """It holds a trial until two processes have had one."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def get_results(self):
        (self.folder / f"{os.getpid()}.here").touch()
        wait_until(lambda: len(list(self.folder.glob("*.here"))) == 2)
        return super().get_results()


def test_one_search_is_shared_out_verified_and_cached(folder):
    params = {"cost": [3, 1, 2], "offset": [0, 1]}
    with pytest.warns(UserWarning, match="3 of 6 configurations were rejected"):
        results, env = tune(
            params,
            parallel=2,
            answer=ANSWER,
            observers=[Meet(folder)],
            metrics={"m": lambda p: -p["time"]},
            cache="c",
        )
    assert column(results, "m")[::2] == pytest.approx([-3, -1, -2])
    assert len(set(column(results, "process")) - {None, os.getpid()}) == 2
    assert env["best_config"]["cost"] == 1
    assert len(json.loads((folder / "c.json").read_text())["cache"]) == 6
    again, _ = tune({"cost": [4, 3, 1, 2], "offset": [0]}, parallel=1, cache="c")
    assert column(again, "process") == [None, *column(results, "process")[::2]]


def test_outputs_that_differ_between_workers_get_a_warning(folder):
    with pytest.warns(UserWarning, match="outputs differ"):
        tune({"cost": [1], "offset": [0, 1]}, parallel=2, observers=[Meet(folder)])


def test_a_worker_that_dies_costs_one_trial():
    results, _ = tune({"cost": range(1, 9)}, parallel=2, observers=[Where(fatal=2)])
    assert failures(results) == [None, "crashed", *[None] * 6]


def test_a_strategy_keeps_to_its_budget():
    with pytest.warns(UserWarning, match="room for only 2"):
        results, _ = tune(
            {"cost": range(1, 50)}, parallel=3, strategy="bayes_opt", strategy_options={"max_fevals": 5}
        )
    assert len(set(column(results, "cost"))) == len(results) == 5


def test_an_exception_in_a_worker_reaches_the_script():
    with pytest.raises(ZeroDivisionError):
        tune({"cost": [1]}, lambda params: SCALE * (1 // 0), lang="C", parallel=True)
