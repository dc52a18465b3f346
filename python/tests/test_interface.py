import json
import warnings

import numpy as np
import pytest
from support import ANSWER, SCALE, X, arguments, column, failures, tune
from wavelaunch import run_kernel, tune_kernel, util

pytestmark = pytest.mark.needs("cc")


def test_results_have_the_keys_and_units_of_kernel_tuner(capsys):
    metrics = {"rate": lambda p: 6 / p["time"], "twice": "rate * 2"}
    results, env = tune({"cost": [3, 1, 2]}, iterations=5, metrics=metrics, quiet=False)
    assert column(results, "cost") == [3, 1, 2]
    assert column(results, "time") == pytest.approx([3, 1, 2])
    assert column(results, "twice") == pytest.approx([4, 12, 6])
    assert all(len(result["times"]) == 5 and result["compile_time"] > 0 for result in results)
    assert env["best_config"] is results[1]
    assert json.loads(json.dumps([results, env]))[0] == results
    assert "cost=3, time=3.000ms, rate=2.000, twice=4.000\n" in capsys.readouterr().out


def test_objectives_pick_the_winner_or_a_front():
    metrics = {"GB/s": "cost", "size": "(cost - 2) ** 2"}
    assert tune({"cost": [1, 2, 3]}, metrics=metrics, objective="GB/s")[1]["best_config"]["cost"] == 3
    _, env = tune({"cost": [1, 2, 3]}, metrics=metrics, objectives={"time": False, "size": False})
    assert column(env["best_config"], "cost") == [1, 2]


@pytest.mark.parametrize(
    "restrictions",
    [
        "cost + a == 3",
        ["cost + a >= 3", "np.add(cost, a) < 4"],
        lambda p: p["cost"] + p["a"] == 3,
        [lambda first, second: first < 4 and first != second],
        lambda cost, a=0: cost + a == 3,
    ],
)
def test_restrictions(restrictions):
    results, _ = tune({"cost": [1, 2, 4], "a": [1, 2]}, restrictions=restrictions)
    assert [(result["cost"], result["a"]) for result in results] == [(1, 2), (2, 1)]


def test_values_of_any_type_come_back_as_they_were_given():
    def source(params):
        return SCALE.replace("return cost", f"return {params['shape'][1]}")

    shapes = [(1, 2), (3, 4), (5, 6)]
    params = {"shape": shapes, "n2": np.array([7]), "flag": [True], "none": [None]}
    results, _ = tune(params, source, lang="C", restrictions=["shape[0] > 1"])
    assert column(results, "shape") == shapes[1:]
    assert column(results, "time") == pytest.approx([4, 6])
    assert results[0]["flag"] is True and results[0]["none"] is None


def test_defines_take_the_place_of_the_parameters():
    source = SCALE + "#if defined(a) || defined(kernel_tuner)\n#error\n#endif\n"
    results, _ = tune(
        {"a": [1, 2]}, source, defines={"cost": "(a +\n 10)", "offset": lambda p: 0}, answer=ANSWER
    )
    assert column(results, "time") == pytest.approx([11, 12])


def test_host_code_gets_the_grid_and_its_other_files(folder):
    (folder / "sub").mkdir()
    (folder / "sub/cost.h").write_bytes(b"// caf\xe9\n#define cost (grid_size_x * 100 + grid_size_y)\n")
    (folder / "main.cc").write_text('#include "sub/cost.h"\n' + SCALE)
    results, _ = tune_kernel(
        "scale",
        ["main.cc", "sub/cost.h"],
        lambda p: (100, "tile * 3"),
        arguments(),
        {"block_size_x": [8, 2048], "tile": [1, 2]},
        grid_div_x=["block_size_x", lambda p: p["tile"]],
        quiet=True,
    )
    assert column(results, "time") == pytest.approx([1303, 706])


def test_an_answer_rejects_what_is_further_than_atol():
    with pytest.warns(UserWarning, match="1 of 3 configurations were rejected.*element 0"):
        results, env = tune({"offset": [0.5, 0.01, 0]}, answer=ANSWER, atol=0.1)
    assert failures(results) == ["wrong_result", None, None]
    assert isinstance(results[0]["__error__"], util.RuntimeFailedConfig) and "time" not in results[0]
    assert env["best_config"]["offset"] != 0.5


def test_an_answer_of_another_type_is_not_rounded():
    source = "float k(int *y) { *y = value; return 1; }"
    with pytest.raises(RuntimeError, match="Kernel result verification failed for value=1"):
        tune_kernel("k", source, 1, [np.zeros(1, np.int32)], {"value": [1, 2]}, answer=[np.array([1.5])])


def test_an_answer_follows_its_argument_into_fortran_order():
    source = "float k(float *y) { for (int i = 0; i < 6; i++) y[i] = i; return 1; }"
    answer = np.array([[0, 2, 4], [1, 3, 5]], np.float32)
    y = np.zeros((2, 3), np.float32, order="F")
    assert failures(tune_kernel("k", source, 1, [y], {"a": [1]}, answer=[answer])[0]) == [None]
    assert (run_kernel("k", source, 1, [y], {})[0] == answer).all()


def test_verify_sees_each_configuration_once():
    seen = []

    def verify(answer, outputs, atol):
        seen.append((answer[0].item(), float(outputs[0].sum()), outputs[1:], atol))
        return answer[0] == outputs[0].sum()

    with pytest.warns(UserWarning, match="rejected"):
        results, _ = tune({"offset": [0, 1]}, answer=[np.float32(10100), None, None], verify=verify, atol=3)
    assert failures(results) == [None, "wrong_result"]
    assert seen == [(10100, 10100, [None, None], 3), (10100, 10200, [None, None], 3)]


def test_verify_with_no_answer_gets_every_array():
    results, _ = tune({"cost": [1]}, verify=lambda answer, outputs: (outputs[0] == 2 * outputs[1]).all())
    assert failures(results) == [None]


def test_with_no_answer_outputs_that_differ_get_one_warning():
    with pytest.warns(UserWarning, match="outputs differ.*offset=1, argument 0 has 3.0") as caught:
        results, _ = tune({"offset": [0, 1, 2]})
    assert len(caught) == 1 and caught[0].filename.endswith("support.py")
    assert failures(results) == [None] * 3
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tune({"offset": [0, 1e-6]})


def test_a_write_outside_an_array_is_told():
    source = SCALE.replace("i < n", "i < n + extra").replace("x[i]", "x[i % n]")
    with pytest.warns(UserWarning, match="outside argument 0"):
        assert failures(tune({"extra": [0, 1]}, source)[0]) == [None, None]
    with pytest.warns(UserWarning, match="outside argument 0"):
        assert failures(tune({"extra": [0, 1]}, source, answer=ANSWER)[0]) == [None, "wrong_result"]


def test_the_search_outlives_what_does_not_compile_crashes_or_hangs():
    trouble = "#if how == 0\n no\n#elif how == 1\n __builtin_trap();\n#elif how == 2\n sleep(60);\n#endif\n"
    source = "#include <unistd.h>\n" + SCALE.replace("    return", trouble + "return")
    results, env = tune({"how": [0, 1, 2, 3]}, source, timeout=2)
    assert failures(results) == ["did_not_compile", "crashed", "hung", None]
    assert env["best_config"]["how"] == 3


def test_if_nothing_compiles_the_error_has_the_line():
    with pytest.raises(RuntimeError, match=r"kernel.cc:9:.*missing"):
        tune({"a": [1, 2]}, SCALE.replace("2 *", "missing *"))


@pytest.mark.parametrize("where", ["metrics", "verify", "restrictions", "source"])
def test_an_exception_in_a_callback_is_raised_as_it_is(where):
    def fail(*_):
        raise ZeroDivisionError(where)

    with pytest.raises(ZeroDivisionError, match=where):
        tune({"a": [1]}, lang="C", **{where: {"m": fail} if where == "metrics" else fail})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"texmem_args": {"t": X}}, "texmem_args"),
        ({"parallel_runner": 2}, "parallel_runner"),
        ({"lang": "Julia"}, "lang='Julia'"),
        ({"cmem_args": {"c": X}}, "cmem_args"),
        ({"strategy": "luck"}, "unknown strategy"),
        ({"strategy": "pso", "strategy_options": {"popsize": 3}}, "popsize"),
        ({"strategy_options": {"max_fevals": 0}}, "max_fevals"),
        ({"objective": "speed"}, "objective_higher_is_better"),
        ({"objective": "GB/s"}, "'GB/s' is not among the results"),
        ({"answer": [X]}, "each of 3 arguments"),
        ({"answer": [X[:5], None, None]}, "shape"),
        ({"restrictions": ["b > 1"]}, "'b'"),
        ({"restrictions": ["a > 1"]}, "no configuration"),
        ({"iterations": 0}, "iterations"),
        ({"simulation_mode": True}, "needs a `cache`"),
        ({"source": "missing.cu"}, "missing.cu"),
        ({"compiler": "no-such-compiler"}, "no-such-compiler"),
    ],
)
def test_what_is_wrong_or_not_supported_is_named(options, message):
    with pytest.raises((TypeError, ValueError, NameError, OSError, RuntimeError), match=message):
        tune({"a": [1]}, **options)


def test_arguments_must_suit_the_kernel():
    with pytest.raises(TypeError, match=r"argument 2 .* numpy.int32"):
        run_kernel("scale", SCALE, 1, [X, X, 100], {})
    with pytest.raises(RuntimeError, match="argument 1"):
        run_kernel("scale", SCALE, 1, [X, X.astype(np.float64), np.int32(100)], {})


def test_modules_that_are_missing_say_what_to_do():
    with pytest.raises(ImportError, match="Nsight Compute"):
        import wavelaunch.observers.ncu  # noqa: F401
    with pytest.raises(ImportError, match="--header"):
        from wavelaunch import store_results  # noqa: F401


def test_run_kernel_runs_once_and_in_place():
    source = """
    struct pair { float a; int b; };
    void k(double *sums, pair *pairs, float _Complex *z, bool flag, const short *odd) {
        sums[0] += odd[1] * step; pairs[1].b = flag; z[0] *= 2;
    }"""
    pairs = np.zeros(2, [("a", "f4"), ("b", "i4")])
    given = [np.ones(1), pairs, np.array([1j], np.complex64), np.True_, np.arange(6, dtype=">i2")[::2]]
    sums, changed, z, flag, odd = run_kernel("k", source, 1, given, {"step": 10})
    assert (sums[0], changed["b"].tolist(), z[0], flag, odd.tolist()) == (21, [0, 1], 2j, True, [0, 2, 4])
    assert given[0][0] == 21 and (pairs == changed).all()


def test_an_array_that_is_passed_twice_keeps_what_is_written_to_it():
    x = X.copy()
    run_kernel("scale", SCALE, 1, [x, x, np.int32(x.size)], {})
    assert (x == 2 * X).all()


@pytest.mark.needs("gfortran")
def test_fortran_with_openmp():
    source = """
    real function scale(y, x, n)
        real :: y(n), x(n)
        !$omp parallel do num_threads(threads)
        do i = 1, n
            y(i) = 2 * x(i)
        end do
        scale = threads
    end function"""
    results, _ = tune({"threads": [1, 2]}, source, compiler="gfortran", answer=ANSWER)
    assert column(results, "time") == pytest.approx([1, 2])


def test_openacc_and_a_c_library(folder):
    source = "double cbrt(double); // no template\n" + SCALE.replace(
        "    for", "#pragma acc parallel loop\nfor"
    )
    results, _ = tune({"cost": ["cbrt(n - 92)"]}, source, answer=ANSWER)
    assert column(results, "time") == pytest.approx([2])


@pytest.mark.needs("nvcc")
def test_host_code_with_cuda_in_it_is_built_by_nvcc():
    source = "__global__ void unused() {}\n" + SCALE.replace(
        "return cost", "return cost + (__CUDACC_VER_MAJOR__ > 0)"
    )
    results, _ = tune({"cost": [1, 2]}, source, lang="C", answer=ANSWER)
    assert column(results, "time") == pytest.approx([2, 3])
    with pytest.raises(RuntimeError, match="argument 1"):
        run_kernel("scale", source, 1, [X, X.astype(np.float64), np.int32(100)], {}, lang="C")


def test_a_slow_call_that_recurs_counts_in_the_mean():
    source = "float scale(float *y, float *x, int n) { static int calls; return ++calls % 7 ? 1 : 71; }"
    assert column(tune({"a": [1]}, source)[0], "time") == pytest.approx([11])


def test_a_clock_that_seldom_ticks_does_not_give_a_time_of_zero():
    source = "float scale(float *y, float *x, int n) { static int calls; return ++calls % 20 == 0; }"
    assert column(tune({"a": [1, 2]}, source)[0], "time") == pytest.approx([1 / 7] * 2)


def test_verify_may_change_what_it_is_given():
    def verify(answer, outputs):
        answer[0] -= outputs[0]
        return not answer[0].any()

    assert failures(tune({"power": [1, 2]}, answer=ANSWER, verify=verify, atol=None)[0]) == [None, None]


def test_what_a_kernel_prints_is_shown(capfd):
    source = '#include <stdio.h>\nvoid k() { printf("a\\n\\n%d", flag); }'
    run_kernel("k", source, 1, [], {"f": True}, defines={"flag": "f"}, quiet=True)
    assert capfd.readouterr().out == "a\n\n1\n"


@pytest.mark.parametrize("name", ["block_size_x", "BLOCK_SIZE_X"])
def test_the_usual_name_of_a_side_counts_in_any_case(name):
    assert column(tune({name: [50], "cost": ["grid_size_x"]})[0], "time") == pytest.approx([2])
