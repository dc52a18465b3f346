import warnings

import numpy as np
import pytest
from support import column, failures
from wavelaunch import run_kernel, tune_kernel
from wavelaunch.accuracy import AccuracyObserver, TunablePrecision
from wavelaunch.observers.nvml import NVMLObserver
from wavelaunch.observers.register import RegisterObserver

cuda = pytest.mark.needs("cuda")

# Large enough to be compared on the device.
N = 300_001
A = np.arange(N, dtype=np.float32) % 1000
BODY = "{ for (int k = 0; k < each; k++) { int i = ID * each + k; if (i < n - skip) c[i] = a[i] + 1; } }"
SOURCES = {
    "opencl": "__kernel void add(__global float *c, __global const float *a, int n) "
    + BODY.replace("ID", "get_global_id(0)"),
    "cuda": "__global__ void add(float *c, const float *a, int n) "
    + BODY.replace("ID", "(blockIdx.x * block_size_x + threadIdx.x)"),
}


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.needs(name)) for name in SOURCES])
def source(request):
    return SOURCES[request.param]


def tune(source, params, **options):
    arguments = options.pop("arguments", [np.zeros_like(A), A, np.int32(N)])
    params = {"block_size_x": [64], "each": [1], "skip": [0], **params}
    return tune_kernel(
        "add", source, N, arguments, params, grid_div_x=["block_size_x", "each"], quiet=True, **options
    )


def test_an_answer_rejects_a_missing_last_element(source):
    params = {"block_size_x": [64, 1 << 20], "each": [1, 3], "skip": [0, 1]}
    with pytest.warns(UserWarning, match=f"at element {N - 1}"):
        results, _ = tune(source, params, answer=[A + 1, None, None])
    assert failures(results) == [None, "wrong_result"] * 2
    assert results[0]["time"] == pytest.approx(np.mean(results[0]["times"]))


def test_with_no_answer_it_is_only_a_warning(source):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tune(source, {"each": [1, 2]})
    with pytest.warns(UserWarning, match=f"skip=1, argument 0 has 0.0 at element {N - 1}") as caught:
        assert failures(tune(source, {"skip": [0, 1, 2]})[0]) == [None] * 3
    assert len(caught) == 1


def test_run_kernel_with_a_function_for_the_source(source):
    lang = "OpenCL" if "__kernel" in source else "CUDA"
    given = np.zeros_like(A)
    c, a, n = run_kernel(
        "add",
        lambda p: source.replace("+ 1", f"+ {p['more']}"),
        N,
        [given, A, np.int32(N)],
        {"block_size_x": 32, "each": 1, "skip": 0, "more": 5},
        lang=lang,
    )
    assert (c == A + 5).all() and (a == A).all() and n == N and not given.any()


@pytest.mark.needs("opencl")
def test_a_platform_that_is_not_there_gets_the_list():
    with pytest.raises(RuntimeError, match=r"no platform 9, device 0; it has\s+platform"):
        tune(SOURCES["opencl"], {}, platform=9)


@cuda
def test_templates_constant_and_shared_memory_and_other_names_for_the_sides():
    source = """
    __constant__ float weights[2];
    template <typename T, int block_size_x> __global__ void weigh(T *c) {
        extern __shared__ T tile[];
        tile[threadIdx.x] = weights[1] * threadIdx.x;
        __syncthreads();
        c[blockIdx.x * block_size_x + threadIdx.x] = tile[threadIdx.x ^ 1];
    }"""
    answer = np.tile(3 * (np.arange(64) ^ 1), 4).astype(np.float32)
    results, _ = tune_kernel(
        "weigh<float, width>",
        source,
        256,
        [np.zeros(256, np.float32)],
        {"width": [64], "bytes": [256, 100_000, 1 << 30]},
        block_size_names=["width"],
        defines={},
        cmem_args={"weights": np.array([2, 3], np.float32)},
        smem_args={"size": lambda p: p["bytes"]},
        compiler_options=["-O3", "-use_fast_math"],
        answer=[answer],
    )
    assert failures(results) == [None, None, "did_not_launch"]


@cuda
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_arrays_on_the_gpu(library):
    module = pytest.importorskip(library)
    to_gpu = module.asarray if library == "cupy" else lambda array: module.from_numpy(array).cuda()
    arguments = [to_gpu(np.zeros_like(A)), to_gpu(A), np.int32(N)]
    results, _ = tune(SOURCES["cuda"], {}, arguments=arguments, answer=[to_gpu(A + 1), None, None])
    assert failures(results) == [None] and not arguments[0].any()
    c = run_kernel("add", SOURCES["cuda"], N, arguments, {"block_size_x": 64, "each": 1, "skip": 0})[0]
    assert type(c) is type(arguments[0]) and c.tolist() == arguments[0].tolist() == (A + 1).tolist()


@cuda
def test_a_tensor_of_bfloat16():
    torch = pytest.importorskip("torch")
    source = """#include <cuda_bf16.h>
    __global__ void twice(__nv_bfloat16 *x) { x[threadIdx.x] += x[threadIdx.x]; }"""
    x = torch.arange(4, dtype=torch.bfloat16)
    assert torch.equal(run_kernel("twice", source, 4, [x], {"block_size_x": 4})[0], 2 * x)


@cuda
def test_precisions():
    source = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + SOURCES["cuda"].replace("float", "real")
    x = np.random.default_rng(0).random(N)
    arguments = [TunablePrecision("real", 0 * x), TunablePrecision("real", x), np.int32(N)]
    results, _ = tune(
        source.replace("+ 1", "+ real(1.0f)"),
        {"real": ["double", "float", "__half", "__nv_bfloat16"]},
        arguments=arguments,
        answer=[x + 1, None, None],
        observers=[AccuracyObserver("max")],
    )
    assert column(results, "error") == pytest.approx([0, 1.5 * 2**-24, 1.5 * 2**-11, 1.5 * 2**-8], rel=0.05)


@cuda
def test_registers_and_nvml():
    nvml = NVMLObserver(
        ["nvml_energy", "nvml_power", "temperature", "core_freq", "mem_freq"], continuous_duration=0.3
    )
    [result], _ = tune(SOURCES["cuda"], {}, observers=[nvml, RegisterObserver()])
    assert 4 <= result["num_regs"] <= 64 and 10 < result["temperature"] < 110
    assert 10 < result["nvml_power"] < 2000 and result["core_freq"] > 100 and result["mem_freq"] > 100
    assert result["nvml_energy"] == pytest.approx(result["nvml_power"] * result["time"] / 1e3)


@pytest.mark.needs("cuda", "nvcc")
def test_host_code_launches_on_memory_that_the_script_has_pinned():
    c, a = (pytest.importorskip("cupyx").zeros_pinned(N, np.float32) for _ in range(2))
    a[:] = A
    host = """
    extern "C" float host(float *c, float *a, int n) {
        cudaPointerAttributes where;
        cudaPointerGetAttributes(&where, a);
        if (where.type == cudaMemoryTypeHost) add<<<grid_size_x, block_size_x>>>(c, a, n);
        return cudaDeviceSynchronize() + 1;
    }"""
    params = {"block_size_x": [64, 128], "each": [1], "skip": [0]}
    arguments = [c, a, np.int32(N)]
    results, _ = tune_kernel(
        "host", SOURCES["cuda"] + host, N, arguments, params, lang="C", answer=[A + 1, None, None]
    )
    assert column(results, "time") == pytest.approx([1, 1])
