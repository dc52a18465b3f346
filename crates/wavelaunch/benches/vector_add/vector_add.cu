__global__ void vector_add(float* c, const float* a, const float* b, int n) {
    int first = blockIdx.x * block_size_x * elements + threadIdx.x;
    #pragma unroll
    for (int k = 0; k < elements; k++) {
        int i = first + k * block_size_x;
        if (i < n) c[i] = a[i] + b[i];
    }
}
