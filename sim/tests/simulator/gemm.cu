KERNEL(float* c, const float* __restrict__ a, const float* __restrict__ b, int n) {
    __shared__ float tile_a[16][16], tile_b[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        if (row < n && start + x < n) tile_a[y][x] = a[row * n + start + x];
        if (column < n && start + y < n) tile_b[y][x] = b[(start + y) * n + column];
        __syncthreads();
        if (row < n && column < n)
            for (int k = 0; k < min(16, n - start); k++) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
