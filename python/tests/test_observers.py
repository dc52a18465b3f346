import numpy as np
import pytest
from support import SCALE, column, failures, tune
from wavelaunch import run_kernel, tune_kernel
from wavelaunch.accuracy import AccuracyObserver, Tunable, TunablePrecision, error_metric_from_name
from wavelaunch.observers import BenchmarkObserver
from wavelaunch.observers.register import RegisterObserver

pytestmark = pytest.mark.needs("cc")


class Diary(BenchmarkObserver):
    def register_configuration(self, params):
        self.cost, self.calls = params["cost"], []

    def note(self, call):
        self.calls += [call] * (self.calls[-1:] != [call])

    def before_start(self):
        self.note("before")

    def after_start(self):
        self.note("started")

    def during(self):
        self.note("during")

    def after_finish(self):
        self.note("finished")

    def get_results(self):
        return {"calls": self.calls, "gain": 1 / self.cost}


def test_an_observer_is_called_around_each_run_and_can_give_the_objective():
    source = "#include <unistd.h>\n" + SCALE.replace("return", "usleep(50000); return")
    options = {"objective": "more", "objective_higher_is_better": False, "metrics": {"more": "gain + 1"}}
    results, env = tune(
        {"cost": [1, 2]}, source, observers=[lambda about: Diary()], iterations=2, cache="c", **options
    )
    assert column(results, "calls") == [["before", "started", "during", "finished"] * 2] * 2
    assert env["best_config"]["more"] == 1.5
    again, _ = tune({"cost": [1, 2]}, source, cache="c", **options)
    assert column(again, "calls") == column(results, "calls")


def test_host_code_has_no_count_of_registers():
    with pytest.raises(NotImplementedError, match="registers"):
        tune({"cost": [1]}, observers=[RegisterObserver()])


def test_precision_is_a_parameter_and_the_error_a_metric():
    source = """
    #include <string.h>
    struct bfloat16 {
        unsigned short bits;
        operator float() const { unsigned u = bits << 16; float f; memcpy(&f, &u, 4); return f; }
    };
    typedef _Float16 half;
    float widen(double *y, const real *x, int n) {
        for (int i = 0; i < n; i++) y[i] = x[i];
        return sizeof(real);
    }
    """
    x = 1 + np.random.default_rng(0).random(10_000)
    results, env = tune_kernel(
        "widen",
        source,
        1,
        [np.zeros_like(x), TunablePrecision("real", x), np.int32(x.size)],
        {"a": [1, 2], "real": ["double", "float", "half", "bfloat16"]},
        answer=[x, None, None],
        observers=[AccuracyObserver("max abs error", "largest"), AccuracyObserver()],
        objectives={"time": False, "error": False},
        quiet=True,
    )
    assert column(results, "largest") == pytest.approx([0, 2**-24, 2**-11, 2**-8] * 2, rel=0.01)
    assert column(results, "error") == pytest.approx(
        [it / 3**0.5 for it in column(results, "largest")], rel=0.05
    )
    assert set(column(env["best_config"], "real")) == {"double", "float", "half"}


def test_a_tunable_argument_has_its_own_answer_in_more_sets_than_there_are_workers():
    source = "float next(int *y, const int *x) { *y = *x + 1; return 1; }"
    xs = Tunable("pick", [np.array([n], np.int32) for n in range(6)])
    answer = Tunable("pick", [[np.array([n + 1], np.int32), None] for n in range(6)])
    arguments = [np.zeros(1, np.int32), xs]
    results, _ = tune_kernel("next", source, 1, arguments, {"pick": range(6)}, answer=answer, quiet=True)
    assert failures(results) == [None] * 6
    assert run_kernel("next", source, 1, arguments, {"pick": 4})[0] == 5


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("MSE", 5),
        ("root mean square error", 5**0.5),
        ("avg_abs", 2),
        ("MRE", 0.65),
        ("max relative", 1),
        ("NRMSE", (5 / 50.5) ** 0.5),
    ],
)
def test_error_metrics(name, error):
    assert error_metric_from_name(name)(np.array([1, 10]), np.array([2, 7], np.uint8)) == pytest.approx(error)
