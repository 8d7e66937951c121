/* Vectors of LANES doubles, which the includer defines. */
#ifndef BERTH_SPARSE_CPU_KERNELS_VECTOR_H
#define BERTH_SPARSE_CPU_KERNELS_VECTOR_H

/* It may lie wherever a double may. */
typedef double vector __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

/* For functions whose loops unroll into registers once their sizes are constants. Under a
 * sanitizer that code would take minutes to compile. */
#ifdef BRT_SANITIZED
#define SPECIALISED static inline
#define UNROLLED
#else
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#define APART static __attribute__((noinline))

static inline int vectors_for(int count) {
    return (count + LANES - 1) / LANES;
}

#endif
