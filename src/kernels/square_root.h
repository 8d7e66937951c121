/* The host compiles this text too. */
#ifndef BERTH_KERNELS_SQUARE_ROOT_H
#define BERTH_KERNELS_SQUARE_ROOT_H

DEVICE double square_root(double value) {
#if defined(__OPENCL_VERSION__)
    return sqrt(value);
#elif defined(__HIP__)
    /* Before ROCm 6 this is the bare instruction, which has half the digits. */
    double root = __builtin_sqrt(value);
    for (int step = 0; step < 2 && root > 0 && root < __builtin_inf(); step++) {
        root = (root + value / root) / 2;
    }
    return root;
#else
    return __builtin_sqrt(value);
#endif
}

#endif
