// A step of conjugate gradients in three kernels, each with its sum fused in. They take any grid.
// Each total is cleared by a kernel that does not use it.

__device__ void add_to(T* total, T value) {
    __shared__ T warps[32];
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(~0u, value, gap);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    value = threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0;
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(~0u, value, gap);
    if (threadIdx.x == 0) atomicAdd(total, value);
}

#define EACH(i, n) for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

extern "C" __global__ void multiply(const u32* __restrict__ starts, const u32* __restrict__ columns,
                                    const T* __restrict__ values, const T* __restrict__ p,
                                    T* __restrict__ ap, T* pap, T* next_rr, u32 n) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *next_rr = 0;
    T total = 0;
    EACH(i, n) {
        T sum = 0;
        for (u32 k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * p[columns[k]];
        ap[i] = sum;
        total += p[i] * sum;
    }
    add_to(pap, total);
}

extern "C" __global__ void update(const T* __restrict__ p, const T* __restrict__ ap, T* __restrict__ x,
                                  T* __restrict__ r, const T* pap, const T* rr, T* next_rr, u32 n) {
    const T alpha = *rr / *pap;
    T total = 0;
    EACH(i, n) {
        x[i] += alpha * p[i];
        const T left = r[i] - alpha * ap[i];
        r[i] = left;
        total += left * left;
    }
    add_to(next_rr, total);
}

extern "C" __global__ void turn(const T* __restrict__ r, T* __restrict__ p, T* pap, const T* rr,
                                const T* next_rr, u32 n) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *pap = 0;
    const T beta = *next_rr / *rr;
    EACH(i, n) p[i] = r[i] + beta * p[i];
}
