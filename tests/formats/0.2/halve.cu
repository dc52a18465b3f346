__global__ void halve(real *y, const unsigned short *x, int n) {
    int i = (blockIdx.x * block_size_x + threadIdx.x) * tile;
    for (int k = i; k < i + tile && k < n; k++) y[k] = __uint_as_float(x[k] << 16) / 2;
}
