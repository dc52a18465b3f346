// Hand-tuned versions of the kernels in `src/study/kernels.rs`. They fit the study's round sizes only,
// and have no bounds checks.

#define KERNEL extern "C" __global__ void
#define UNROLLED(v, n) _Pragma("unroll") for (int v = 0; v < (n); v++)
typedef unsigned u32;

__device__ float subgroup_sum(float v) {
    for (int s = 16; s; s /= 2) v += __shfl_xor_sync(~0u, v, s);
    return v;
}

// 256 threads fetch a tile of 32 items x 128 rounds, one tile ahead; 32 of them then run their items' rounds in order.
template <bool by_rows> __device__ void staged_dot(const float* __restrict__ a, const float* __restrict__ x, float* __restrict__ y, int n) {
    __shared__ float tile[32][129], xs[128];
    int t = threadIdx.x, first = blockIdx.x * 32;
    float ahead[16], x_ahead, sum = 0;
    auto item = [&](int q) { return by_rows ? 2 * q + t / 128 : t % 32; };
    auto round = [&](int q) { return by_rows ? t % 128 : 8 * q + t / 32; };
    auto fetch = [&](int k) {
        UNROLLED(q, 16) ahead[q] = by_rows ? a[(size_t)(first + item(q)) * n + k + round(q)] : a[(size_t)(k + round(q)) * n + first + item(q)];
        x_ahead = x[k + t % 128];
    };
    fetch(0);
    for (int k = 0; k < n; k += 128) {
        UNROLLED(q, 16) tile[item(q)][round(q)] = ahead[q];
        if (t < 128) xs[t] = x_ahead;
        __syncthreads();
        if (k + 128 < n) fetch(k + 128);
        if (t < 32) UNROLLED(r, 128) sum += tile[t][r] * xs[r];
        __syncthreads();
    }
    if (t < 32) y[first + t] = sum;
}
KERNEL gemv_staged(const float* a, const float* x, float* y, int n) { staged_dot<true>(a, x, y, n); }
KERNEL gemv_t(const float* a, const float* x, float* y, int n) { staged_dot<false>(a, x, y, n); }

template <class Op> __device__ float group_fold(float v, Op op) {
    __shared__ float parts[32];
    for (int s = 16; s; s /= 2) v = op(v, __shfl_xor_sync(~0u, v, s));
    __syncthreads();
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = v;
    __syncthreads();
    v = parts[0];
    for (int w = 1; w < blockDim.x / 32; w++) v = op(v, parts[w]);
    return v;
}
struct Add { __device__ float operator()(float a, float b) { return a + b; } };
struct Max { __device__ float operator()(float a, float b) { return fmaxf(a, b); } };

// A group an item.
KERNEL gemv_group(const float* __restrict__ a, const float* __restrict__ x, float* __restrict__ y, int n) {
    float sum = 0;
#pragma unroll 8
    for (int j = threadIdx.x; j < n; j += blockDim.x) sum += a[(size_t)blockIdx.x * n + j] * x[j];
    sum = group_fold(sum, Add());
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// A group an item, with its row of 4,096 kept in registers.
KERNEL softmax(const float* __restrict__ x, float* __restrict__ y) {
    x += (size_t)blockIdx.x * 4096; y += (size_t)blockIdx.x * 4096;
    float v[16], top = -1e38f, sum = 0;
    UNROLLED(q, 16) v[q] = x[q * 256 + threadIdx.x];
    UNROLLED(q, 16) top = fmaxf(top, v[q]);
    top = group_fold(top, Max());
    UNROLLED(q, 16) sum += v[q] = expf(v[q] - top);
    sum = group_fold(sum, Add());
    UNROLLED(q, 16) y[q * 256 + threadIdx.x] = v[q] / sum;
}

// A subgroup an item.
KERNEL standardise(const float* __restrict__ x, float* __restrict__ y) {
    size_t row = (size_t)(blockIdx.x * blockDim.x + threadIdx.x) / 32 * 256 + threadIdx.x % 32;
    float v[8], mean = 0, spread = 0;
    UNROLLED(q, 8) mean += v[q] = x[row + 32 * q];
    mean = subgroup_sum(mean) / 256;
    UNROLLED(q, 8) spread += (v[q] - mean) * (v[q] - mean);
    float scale = rsqrtf(subgroup_sum(spread) / 256 + 1e-5f);
    UNROLLED(q, 8) y[row + 32 * q] = (v[q] - mean) * scale;
}

// The inner extent is known, so each item's point stays in registers. Two items a thread share the centres' loads.
KERNEL nearest(const float* __restrict__ points, const float* __restrict__ centres, u32* __restrict__ label, int count) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * 2;
    float4 p[2][8];
    UNROLLED(m, 2) UNROLLED(q, 8) p[m][q] = ((const float4*)points)[(size_t)(i + m) * 8 + q];
    __shared__ float4 cs[256 * 8];
    for (int q = threadIdx.x; q < count * 8; q += blockDim.x) cs[q] = ((const float4*)centres)[q];
    __syncthreads();
    float best[2] = {1e38f, 1e38f};
    u32 at[2] = {};
#pragma unroll 2
    for (int c = 0; c < count; c++) {
        float distance[2] = {};
        UNROLLED(q, 8) {
            float4 v = cs[c * 8 + q];
            UNROLLED(m, 2) UNROLLED(e, 4) { float gap = (&p[m][q].x)[e] - (&v.x)[e]; distance[m] += gap * gap; }
        }
        UNROLLED(m, 2) if (distance[m] < best[m]) { best[m] = distance[m]; at[m] = c; }
    }
    UNROLLED(m, 2) label[i + m] = at[m];
}

// Each group counts in shared memory, over many items a thread.
KERNEL histogram(const uint4* __restrict__ x, u32* bins, int n) {
    __shared__ u32 mine[256];
    mine[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n / 16; i += gridDim.x * 256) {
        uint4 v = x[i];
        UNROLLED(e, 16) atomicAdd(&mine[(&v.x)[e / 4] >> e % 4 * 8 & 255], 1);
    }
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], mine[threadIdx.x]);
}

// One atomic a group.
KERNEL dot(const float* __restrict__ x, const float* __restrict__ y, float* total, int n) {
    float sum = 0;
#pragma unroll 4
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += x[i] * y[i];
    sum = group_fold(sum, Add());
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The rounds of a group's items lie end to end. All threads fetch them, 2,048 at a time, and each runs its own in order.
KERNEL spmv(const u32* __restrict__ starts, const u32* __restrict__ cols, const float* __restrict__ vals, const float* __restrict__ x, float* __restrict__ y) {
    __shared__ float2 tile[2048];
    u32 t = threadIdx.x, first = blockIdx.x * blockDim.x, from = starts[first + t], to = starts[first + t + 1], end = starts[first + blockDim.x];
    float sum = 0;
    for (u32 k = starts[first], step = 8 * blockDim.x; k < end; k += step) {
        float2 ahead[8];
        UNROLLED(q, 8) { u32 at = min(k + q * blockDim.x + t, end - 1); ahead[q] = make_float2(vals[at], x[cols[at]]); }
        __syncthreads();
        UNROLLED(q, 8) tile[q * blockDim.x + t] = ahead[q];
        __syncthreads();
#pragma unroll 8
        for (int r = max(from, k) - k, stop = (int)(min(to, k + step) - k); r < stop; r++) sum += tile[r].x * tile[r].y;
    }
    y[first + t] = sum;
}

// The bodies pass through shared memory, 128 at a time.
KERNEL nbody(const float4* __restrict__ bodies, float* __restrict__ force, int n) {
    __shared__ float4 tile[128];
    int i = blockIdx.x * 128 + threadIdx.x;
    float4 me = bodies[i];
    float fx = 0, fy = 0, fz = 0;
    for (int j = 0; j < n; j += 128) {
        __syncthreads();
        tile[threadIdx.x] = bodies[j + threadIdx.x];
        __syncthreads();
#pragma unroll 32
        for (int q = 0; q < 128; q++) {
            float4 b = tile[q];
            float dx = b.x - me.x, dy = b.y - me.y, dz = b.z - me.z, r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = b.w * r * r * r;
            fx += dx * pull; fy += dy * pull; fz += dz * pull;
        }
    }
    force[3 * i] = fx; force[3 * i + 1] = fy; force[3 * i + 2] = fz;
}

// The filter's shape is known. A group of 16 x 16 threads stages its input, and a thread has 8 items of one row.
KERNEL convolve(const float* __restrict__ x, const float* __restrict__ filter, float* __restrict__ y, int width) {
    __shared__ __align__(16) float tile[30][148], fs[15][16];
    int t = threadIdx.x, i0 = blockIdx.y * 16, j0 = blockIdx.x * 128, ti = t % 16, tj = t / 16 * 8;
#pragma unroll
    for (int q = t; q < 30 * 142; q += 256) tile[q / 142][q % 142] = x[(size_t)(i0 + q / 142) * (width + 14) + j0 + q % 142];
    if (t < 225) fs[t / 15][t % 15] = filter[t];
    __syncthreads();
    float sum[8] = {};
    UNROLLED(a, 15) {
        float4 row[6], f[4];
        UNROLLED(q, 6) row[q] = *(float4*)&tile[ti + a][tj + 4 * q];
        UNROLLED(q, 4) f[q] = *(float4*)&fs[a][4 * q];
        UNROLLED(b, 15) UNROLLED(m, 8) sum[m] += (&row[(m + b) / 4].x)[(m + b) % 4] * (&f[b / 4].x)[b % 4];
    }
    UNROLLED(q, 2) *(float4*)&y[(size_t)(i0 + ti) * width + j0 + tj + 4 * q] = make_float4(sum[4 * q], sum[4 * q + 1], sum[4 * q + 2], sum[4 * q + 3]);
}

// A thread has 4 neighbouring items, in 16-byte accesses, and marches along the slowest axis with a window in registers.
KERNEL wave(const float4* __restrict__ u, float4* __restrict__ old, int march) {
    const float C[5] = {-8.541f, 1.6f, -0.2f, 0.0254f, -0.0018f};
    const int row = 130, plane = 520 * 130;
    int at = (4 + blockIdx.z * march) * plane + (4 + blockIdx.y * blockDim.y + threadIdx.y) * row + 1 + blockIdx.x * blockDim.x + threadIdx.x;
    float4 w[9];
    UNROLLED(q, 8) w[q + 1] = u[at + (q - 4) * plane];
    for (int s = 0; s < march; s++, at += plane) {
        UNROLLED(q, 8) w[q] = w[q + 1];
        w[8] = u[at + 4 * plane];
        float4 line[3] = {u[at - 1], w[4], u[at + 1]}, out = old[at], up[5], down[5];
        UNROLLED(r, 4) { up[r + 1] = u[at - (r + 1) * row]; down[r + 1] = u[at + (r + 1) * row]; }
        UNROLLED(e, 4) {
            float sum = C[0] * (&w[4].x)[e];
#pragma unroll
            for (int r = 1; r < 5; r++)
                sum += C[r] * ((&w[4 - r].x)[e] + (&w[4 + r].x)[e] + (&up[r].x)[e] + (&down[r].x)[e] + (&line[(4 + e - r) / 4].x)[(4 + e - r) % 4] + (&line[(4 + e + r) / 4].x)[(4 + e + r) % 4]);
            (&out.x)[e] = 2 * (&w[4].x)[e] - (&out.x)[e] + 0.01f * sum;
        }
        old[at] = out;
    }
}

// No division for the wrap, and the stores go through shared memory.
KERNEL lattice(const float* __restrict__ f, float* __restrict__ next, int n) {
    const int E[9][2] = {{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}, {1, 1}, {1, -1}, {-1, -1}, {-1, 1}};
    const float W[9] = {0.4444f, 0.1111f, 0.1111f, 0.1111f, 0.1111f, 0.0278f, 0.0278f, 0.0278f, 0.0278f};
    __shared__ float out[8][32 * 9];
    int i = blockIdx.y * 8 + threadIdx.y, j = blockIdx.x * 32 + threadIdx.x;
    auto wrap = [&](int v) { return v < 0 ? v + n : v >= n ? v - n : v; };
    float here[9], rho = 0, uy = 0, ux = 0;
    UNROLLED(q, 9) here[q] = f[(wrap(i - E[q][0]) * n + wrap(j - E[q][1])) * 9 + q];
    UNROLLED(q, 9) { rho += here[q]; uy += here[q] * E[q][0]; ux += here[q] * E[q][1]; }
    uy /= rho; ux /= rho;
    UNROLLED(q, 9) {
        float e = 3 * (E[q][0] * uy + E[q][1] * ux), rest = W[q] * rho * (1 + e + 0.5f * e * e - 1.5f * (ux * ux + uy * uy));
        out[threadIdx.y][threadIdx.x * 9 + q] = here[q] + 1.2f * (rest - here[q]);
    }
    __syncwarp();
    UNROLLED(q, 9) next[(i * n + blockIdx.x * 32) * 9 + q * 32 + threadIdx.x] = out[threadIdx.y][q * 32 + threadIdx.x];
}

// 16 neighbouring items a thread, in 16-byte accesses.
KERNEL grey(const uint4* __restrict__ rgb, uint4* __restrict__ out) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 in[3], result = {};
    UNROLLED(q, 3) in[q] = rgb[3 * i + q];
    auto byte = [&](int b) { return (&in[b / 16].x)[b % 16 / 4] >> b % 4 * 8 & 255; };
    UNROLLED(e, 16) (&result.x)[e / 4] |= (77 * byte(3 * e) + 150 * byte(3 * e + 1) + 29 * byte(3 * e + 2)) >> 8 << e % 4 * 8;
    out[i] = result;
}

// 8 neighbouring items a thread, in 16-byte accesses. NVRTC has no header for halves.
KERNEL add_halves(const uint4* __restrict__ x, uint4* __restrict__ y) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 a = x[i], b = y[i];
    UNROLLED(e, 4) asm("add.rn.f16x2 %0, %0, %1;" : "+r"((&b.x)[e]) : "r"((&a.x)[e]));
    y[i] = b;
}

// A group's structs go in and out through shared memory.
KERNEL drift(float* __restrict__ p) {
    const float dt = 0.01f;
    __shared__ float s[256 * 7];
    p += (size_t)blockIdx.x * 256 * 7;
    UNROLLED(q, 7) s[q * 256 + threadIdx.x] = p[q * 256 + threadIdx.x];
    __syncthreads();
    float* me = s + 7 * threadIdx.x;
    UNROLLED(d, 3) { me[3 + d] -= dt * me[d] / me[6]; me[d] += dt * me[3 + d]; }
    __syncthreads();
    UNROLLED(q, 7) p[q * 256 + threadIdx.x] = s[q * 256 + threadIdx.x];
}

// Tiles of 64 x 64 are turned in shared memory.
KERNEL permute(const float* __restrict__ x, float* __restrict__ y, int n) {
    __shared__ float tile[64][65];
    int i0 = blockIdx.y * 64, k0 = blockIdx.x * 64, j = blockIdx.z, t = threadIdx.x;
    UNROLLED(q, 16) tile[4 * q + t / 64][t % 64] = x[((size_t)(k0 + 4 * q + t / 64) * n + j) * n + i0 + t % 64];
    __syncthreads();
    UNROLLED(q, 16) y[((size_t)(i0 + 4 * q + t / 64) * n + j) * n + k0 + t % 64] = tile[t % 64][4 * q + t / 64];
}
