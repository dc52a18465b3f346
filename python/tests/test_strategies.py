import json

import pytest
import wavelaunch
from support import column, tune
from wavelaunch.strategies.common import CostFunc
from wavelaunch.strategies.wrapper import OptAlg, OptAlgWrapper

PARAMS = {"a": list(range(20)), "b": list(range(20))}


@pytest.fixture
def simulate(folder):
    """Searches a bowl whose bottom is at 7, 11."""
    entries = {
        f"{a},{b}": {"a": a, "b": b, "time": 1.0 + (a - 7) ** 2 + (b - 11) ** 2}
        for a in range(20)
        for b in range(20)
    }
    head = {"device_name": "d", "kernel_name": "scale", "tune_params_keys": ["a", "b"]}
    (folder / "c.json").write_text(json.dumps({"cache": entries, **head}))
    return lambda **options: tune(PARAMS, cache="c", simulation_mode=True, **options)


def points(results):
    return [(result["a"], result["b"]) for result in results]


@pytest.mark.parametrize(
    "strategy", ["bayes_opt", "genetic_algorithm", "pso", "greedy_ils", wavelaunch.strategies.minimize]
)
def test_a_strategy_keeps_to_its_budget_and_its_seed(simulate, strategy):
    options = {"strategy": strategy, "strategy_options": {"max_fevals": 60, "x0": [0, 19]}, "seed": 1}
    results, env = simulate(**options)
    assert len(set(points(results))) == len(results) == 60 and points(results)[0] == (0, 19)
    assert points(simulate(**options)[0]) == points(results)
    assert env["best_config"]["time"] < 10


def test_the_usual_budgets(simulate):
    assert len(simulate()[0]) == len(simulate(strategy="Brute-Force")[0]) == 400
    assert len(simulate(strategy="mls")[0]) == 100
    assert len(simulate(strategy="random_sample")[0]) == 40
    assert len(simulate(strategy="random_sample", strategy_options={"fraction": 0.5})[0]) == 200


def test_an_optimizer_of_ones_own(simulate):
    class Descent(OptAlg):
        def __call__(self, func, searchspace):
            here = searchspace.get_random_sample(1)[0]
            while True:
                here = min([here, *searchspace.get_neighbors(here, "adjacent")], key=func)

    _, env = simulate(strategy=OptAlgWrapper(Descent()), restrictions="a != 8", seed=2)
    assert points([env["best_config"]]) == [(7, 11)]


def test_a_cost_function_snaps_and_scales(simulate):
    class Probe:
        def tune(self, searchspace, runner, tuning_options):
            assert CostFunc(searchspace, tuning_options, runner)([7.2, 11.6]) == 2
            scaled = CostFunc(searchspace, tuning_options, runner, scaling=True)
            bounds, start, step = scaled.get_bounds_x0_eps()
            assert (bounds, step, scaled(start)) == ([(0, 1), (0, 1)], 0.05, 1)
            assert scaled([0, 0]) > 1e300 and scaled.budget_spent_fraction == 0.5
            return scaled.results

    results, _ = simulate(
        strategy=Probe(), restrictions="a + b > 0", strategy_options={"x0": [7, 11], "max_fevals": 4}
    )
    assert points(results) == [(7, 11)]


@pytest.mark.needs("cc")
def test_a_strategy_of_ones_own_runs_kernels_within_the_budget():
    class Backwards:
        def tune(self, searchspace, runner, tuning_options):
            results = runner.run(searchspace.sorted_list()[::-1], tuning_options)
            assert results[tuning_options.max_fevals :] == [None, None]
            return results

    results, _ = tune({"cost": [1, 2, 3, 4]}, strategy=Backwards(), strategy_options={"max_fevals": 2})
    assert column(results, "time") == pytest.approx([4, 3])


@pytest.mark.needs("cc")
def test_a_time_limit_ends_the_search():
    results, _ = tune({"cost": range(1, 100_000)}, strategy_options={"time_limit": 1})
    assert 1 <= len(results) < 10_000
