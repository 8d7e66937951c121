/* Hints to the caches of NVIDIA's cards. */

/* For a value that is not read again soon, so that it leaves the caches before the tables do. */
DEVICE scalar read_once(GLOBAL const scalar *from) {
#if THROUGH_CUDA && SCALAR_BYTES == 16
    double re;
    double im;
    __asm__ volatile("ld.global.cs.v2.f64 {%0,%1}, [%2];" : "=d"(re), "=d"(im) : "l"(from));
    return scalar_of(re, im);
#elif THROUGH_CUDA && SCALAR_BYTES == 8
    double bits;
    __asm__ volatile("ld.global.cs.f64 %0, [%1];" : "=d"(bits) : "l"(from));
    return BITS_AS(scalar, bits);
#elif THROUGH_CUDA
    float value;
    __asm__ volatile("ld.global.cs.f32 %0, [%1];" : "=f"(value) : "l"(from));
    return value;
#else
    return *from;
#endif
}

enum { PREFETCHED_BYTES = 64 };

DEVICE void prefetch_to_l2(GLOBAL const scalar *from) {
#if THROUGH_CUDA
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(from));
#else
    (void)from;
#endif
}
