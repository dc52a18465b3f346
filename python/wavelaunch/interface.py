"""`tune_kernel` and `run_kernel`, with the arguments that they have in Kernel Tuner 1.5."""

import inspect
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from wavelaunch import _arrays
from wavelaunch._bench import Bench, Setup
from wavelaunch._grid import Grid, side_names
from wavelaunch._kernel import ScriptKernel
from wavelaunch._results import warn
from wavelaunch._search import Request, tune
from wavelaunch._source import Source
from wavelaunch._space import Parameters
from wavelaunch._steering import Steering, goals
from wavelaunch._types import (
    Array,
    Divisor,
    FileName,
    KernelSource,
    Metrics,
    Params,
    ProblemSize,
    Restriction,
    Result,
)
from wavelaunch._verification import Verification
from wavelaunch.observers.nvml import PARAMETERS as NVML_PARAMETERS
from wavelaunch.observers.nvml import NVMLObserver

# The seconds after which a trial has hung.
TIMEOUT = 600.0


def tune_kernel(
    kernel_name: str,
    kernel_source: KernelSource,
    problem_size: ProblemSize,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Iterable[Any]],
    grid_div_x: Divisor | None = None,
    grid_div_y: Divisor | None = None,
    grid_div_z: Divisor | None = None,
    restrictions: Restriction | Iterable[Restriction] | None = None,
    answer: Any = None,
    atol: float = 1e-6,
    verify: Callable[..., object] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: int | None = None,
    iterations: int = 7,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: Any = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: FileName | None = None,
    metrics: Metrics | None = None,
    simulation_mode: bool | None = None,
    parallel: bool | int | None = None,
    observers: Sequence[Any] | None = None,
    objective: str | Sequence[str] | None = None,
    objective_higher_is_better: bool | Sequence[bool] | None = None,
    objectives: Mapping[str, bool] | None = None,
    seed: int | None = None,
    *,
    html: FileName | None = None,
    timeout: float = TIMEOUT,
) -> tuple[list[Result], dict[str, Any]]:
    """Times a kernel's configurations. Returns a dict for each, and one about the search.

    A result has the configuration's parameters, its `time` in milliseconds and its metrics, or else an
    `__error__`. The second dict has the `best_config`. The arguments mean what they do in Kernel Tuner.

    Args:
        kernel_name: The function, which may be a template such as `"add<float, tile>"`.
        kernel_source: Code, a file, a function from a configuration to code, or a list of files.
        problem_size: What the grid covers, with x first: numbers, expressions, or a function.
        arguments: NumPy, CuPy or PyTorch arrays, and NumPy scalars. They are not changed.
        tune_params: Each parameter's values. Each is a macro in the source.
        grid_div_x: What divides `problem_size` into groups; by default `block_size_x`.
        restrictions: Expressions or functions that a configuration must satisfy.
        answer: For each argument, what it must hold after one launch, or `None`.
        verify: A function of the answer and the outputs, in place of `numpy.allclose`.
        strategy: A name, or an object with a `tune` method; by default every configuration is tried.
        strategy_options: The budget, as `max_fevals` or `time_limit`.
        cache: A file that each trial is added to, and that the next search goes on from.
        metrics: Expressions or functions of a result, by the names that they get in it.
        parallel: `True`, or a number of workers, to share the trials among the GPUs that Ray has.
        html: A page that follows the search.
        timeout: The seconds after which a trial has hung.
    """
    _refuse_textures(texmem_args)
    _set_log(kernel_name, log)
    parameters, names = Parameters(tune_params), side_names(block_size_names, tune_params)
    if not isinstance(metrics or {}, Mapping):
        raise TypeError("metrics must be a dict of expressions or functions")
    space = parameters.space(restrictions)

    def setup() -> tuple[Setup, str | None]:
        source = Source(kernel_source, lang, compiler)
        about = {"device": device, "platform": platform, "compiler": compiler, "lang": lang}
        watchers = _observers(observers or [], about, parameters)
        if unknown := [name for name in block_size_names or [] if name not in tune_params]:
            warn([f"block_size_names has {unknown[0]!r}, which is not a parameter"])
        elif not source.is_host and not any(name in tune_params for name in names):
            warn([f"no parameter is named {names[0]}, so each group has 256 items"])
        is_observed = any(hasattr(observer, "process_output") for observer in watchers)
        kernel = ScriptKernel(
            kernel_name,
            source,
            Grid(problem_size, (grid_div_x, grid_div_y, grid_div_z), names, smem_args),
            arguments,
            cmem_args or {},
            defines,
            compiler_options or [],
            Verification(answer, atol, verify, is_observed),
        )
        # A function is asked for no source that the search may not need.
        samples = [space[0]] if kernel.source.generator else space.samples()
        made = Setup(kernel, parameters, samples, timeout, iterations=int(iterations), observers=watchers)
        return _on_device(made, source, device, platform), kernel.digest()

    request = Request(
        kernel_name=kernel_name,
        problem_size=problem_size,
        parameters=parameters,
        space=space,
        setup=setup,
        steering=Steering.of(strategy, strategy_options),
        goals=goals(objective, objective_higher_is_better, objectives),
        iterations=iterations,
        cache=cache,
        simulates=bool(simulation_mode),
        quiet=quiet,
        verbose=verbose,
        metrics=metrics or {},
        side_names=names,
        verifies=answer is not None or verify is not None,
        compiler_options=compiler_options,
        parallel=bool(os.environ.get("KERNEL_TUNER_PARALLEL")) if parallel is None else parallel,
        seed=seed,
        html=html,
    )
    return tune(request)


def run_kernel(
    kernel_name: str,
    kernel_source: KernelSource,
    problem_size: ProblemSize,
    arguments: Sequence[Any],
    params: Params,
    grid_div_x: Divisor | None = None,
    grid_div_y: Divisor | None = None,
    grid_div_z: Divisor | None = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: int | None = None,
    *,
    timeout: float = TIMEOUT,
) -> list[Any]:
    """Runs one configuration once, and returns each argument as it is afterwards.

    `params` has one value for each parameter, and the rest is as for `tune_kernel`. An array that is
    where the kernel runs, on the GPU or for host code on the host, is changed in place too.
    """
    _refuse_textures(texmem_args)
    _set_log(kernel_name, log)
    parameters = Parameters({name: [value] for name, value in params.items()})
    kernel = ScriptKernel(
        kernel_name,
        Source(kernel_source, lang, compiler),
        Grid(
            problem_size,
            (grid_div_x, grid_div_y, grid_div_z),
            side_names(block_size_names, params),
            smem_args,
        ),
        arguments,
        cmem_args or {},
        defines,
        compiler_options or [],
        None,
    )
    if named := set(params) & set(NVML_PARAMETERS):
        raise ValueError(f"run_kernel does not set clocks or power, so leave out {named.pop()!r}")
    config = [0] * len(params)
    setup = _on_device(Setup(kernel, parameters, [config], timeout), kernel.source, device, platform)
    with closing(Bench(setup)) as bench:
        if not quiet:
            print(f"Using: {bench.device.title}")
        bench.native.run(config)
        # The worker's copies go before these are made.
        bench.native.close()
        outputs = bench.read(config)
        results = kernel.selected(params)
        arrays = [(at, output) for at, output in enumerate(outputs) if output is not None]

        def is_changed_twin(at: int, output: Array) -> bool:
            is_twin = sum(other is results[at] for other in results) > 1
            return is_twin and output.tobytes() != bench.stage.add(results[at]).read().tobytes()

        # Of an array that is passed twice, the copy that was only read must not undo the other.
        arrays.sort(key=lambda pair: is_changed_twin(*pair))
    for at, output in arrays:
        results[at] = _arrays.hand_back(results[at], output, is_host=kernel.is_host)
    return results


def _refuse_textures(texmem_args: object) -> None:
    if texmem_args:
        raise ValueError(
            "texmem_args is not supported, since CUDA 12 removed texture references; pass a pointer"
        )


def _set_log(kernel_name: str, level: int | None) -> None:
    """Logs each result to a file, unless the script has set logging up itself."""
    if level:
        name = re.sub(r"\W+", "_", kernel_name)
        logging.basicConfig(filename=f"{name}-{datetime.now():%Y%m%d-%H%M%S}.log", level=level)


def _on_device(setup: Setup, source: Source, device: int, platform: int) -> Setup:
    for name, number in [("device", device), ("platform", platform)]:
        if not hasattr(number, "__index__") or number < 0:
            raise ValueError(f"{name} must be a number from 0, and it is {number!r}")
    if source.is_host:
        setup.gpu, setup.offloads = int(device), source.offloads
    elif source.language == "opencl":
        setup.platform = (int(platform), int(device))
    else:
        setup.device = f"{source.language}:{device}"
    return setup


def _observer(given: Any, about: dict[str, Any]) -> Any:
    """Takes an observer, or a function that makes one and may take what is known of the search."""
    if isinstance(given, type) or (callable(given) and not hasattr(given, "get_results")):
        needs_more = any(it.default is it.empty for it in inspect.signature(given).parameters.values())
        given = given(about) if needs_more else given()
    kinds = [kind.__name__ for kind in type(given).__mro__]
    if not hasattr(given, "get_results"):
        raise TypeError(f"observers has a {kinds[0]}, which is not a BenchmarkObserver")
    is_theirs = hasattr(given, "continuous_observer") or hasattr(given, "nvml_kwargs")
    if is_theirs or {"PrologueObserver", "ContinuousObserver"} & set(kinds):
        raise TypeError(
            f"observers has a {kinds[0]}, of a kind that is not supported; use one from wavelaunch"
        )
    return given


def _observers(given: Sequence[Any], about: dict[str, Any], parameters: Parameters) -> list[Any]:
    observers = [_observer(one, about) for one in given]
    named = [name for name in parameters.values if name in NVML_PARAMETERS]
    if named and not any(isinstance(observer, NVMLObserver) for observer in observers):
        raise ValueError(f"the parameter {named[0]!r} needs an NVMLObserver among the observers")
    return observers
