// The CUDA sides of the `peers` benchmark, as a shared library. Each call queues its work on the
// given stream, and returns a cudaError_t.

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

extern "C" int cub_version() { return CUB_VERSION; }

// The total is left in total[0], and with `to_host`, fetched as well.
extern "C" int cub_sum(void* scratch, size_t bytes, const float* x, float* total, int n,
                       float* to_host, cudaStream_t stream) {
    cudaError_t status = cub::DeviceReduce::Sum(scratch, bytes, x, total, n, stream);
    if (status != cudaSuccess || !to_host) return status;
    status = cudaMemcpyAsync(to_host, total, sizeof(float), cudaMemcpyDeviceToHost, stream);
    return status != cudaSuccess ? status : cudaStreamSynchronize(stream);
}

extern "C" int cub_scan(void* scratch, size_t bytes, const float* x, float* out, int n,
                        cudaStream_t stream) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n, stream);
}

// It sorts `keys` into `to_keys`, and with `values`, those into `to_values`.
extern "C" int cub_sort(void* scratch, size_t bytes, const unsigned* keys, unsigned* to_keys,
                        const unsigned* values, unsigned* to_values, int n, cudaStream_t stream) {
    if (!values) return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, to_keys, n, 0, 32, stream);
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, to_keys, values, to_values, n, 0, 32,
                                           stream);
}

// The number of elements that were kept is left in count[0].
extern "C" int cub_select(void* scratch, size_t bytes, const unsigned* x, const bool* keep,
                          unsigned* out, int* count, int n, cudaStream_t stream) {
    return cub::DeviceSelect::Flagged(scratch, bytes, x, keep, out, count, n, stream);
}

struct State {
    float x, y, z;
};

__device__ State operator+(State a, State b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ State operator*(float a, State b) { return {a * b.x, a * b.y, a * b.z}; }

__device__ State slope(float rho, State u) {
    return {10.0f * (u.y - u.x), u.x * (rho - u.z) - u.y, u.x * u.y - 2.666f * u.z};
}

__global__ void tsit5(const float* __restrict__ rhos, State* __restrict__ states, int n, int steps,
                      float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float rho = rhos[i];
    State u = {1.0f, 0.0f, 0.0f}, k1 = slope(rho, u);
    for (int step = 0; step < steps; step++) {
        const State k2 = slope(rho, u + (dt * 0.161f) * k1);
        const State k3 = slope(rho, u + dt * (-0.008480655492356989f * k1 + 0.335480655492357f * k2));
        const State k4 = slope(rho, u + dt * (2.8971530571054935f * k1 + -6.359448489975075f * k2 +
                                              4.3622954328695815f * k3));
        const State k5 = slope(rho, u + dt * (5.325864828439257f * k1 + -11.748883564062828f * k2 +
                                              7.4955393428898365f * k3 + -0.09249506636175525f * k4));
        const State k6 = slope(rho, u + dt * (5.86145544294642f * k1 + -12.92096931784711f * k2 +
                                              8.159367898576159f * k3 + -0.071584973281401f * k4 +
                                              -0.028269050394068383f * k5));
        u = u + dt * (0.09646076681806523f * k1 + 0.01f * k2 + 0.4798896504144996f * k3 +
                      1.379008574103742f * k4 + -3.290069515436081f * k5 + 2.324710524099774f * k6);
        k1 = slope(rho, u);
    }
    states[i] = u;
}

extern "C" int lorenz(const float* rhos, State* states, int n, int steps, int threads,
                      cudaStream_t stream) {
    tsit5<<<(n + threads - 1) / threads, threads, 0, stream>>>(rhos, states, n, steps, 1.0f / steps);
    return cudaGetLastError();
}
