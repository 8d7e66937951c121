extern "C" __global__ void berth_check(unsigned *values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = 3 * values[i] + i;
}
