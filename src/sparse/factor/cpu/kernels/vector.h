/* Vectors of VECTOR_BYTES, which the includer defines. A complex lane is two reals side by side. */
#ifndef BERTH_SPARSE_CPU_KERNELS_VECTOR_H
#define BERTH_SPARSE_CPU_KERNELS_VECTOR_H

#include "sparse/factor/cpu/kernels.h"

#define LANES (VECTOR_BYTES / SCALAR_BYTES)

/* It may lie wherever a real may. */
typedef real vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

/* For functions whose loops unroll into registers once their sizes are constants. Under a
 * sanitizer that code would take minutes to compile. */
#ifdef BRT_SANITIZED
#define SPECIALISED static inline
#define UNROLLED
#else
#define SPECIALISED static inline __attribute__((always_inline))
#if LANES > 8
#define UNROLLED _Pragma("GCC unroll 32")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#endif
#define APART static __attribute__((noinline))

static inline int vectors_for(int count) {
    return (count + LANES - 1) / LANES;
}

SPECIALISED scalar lane_of(vector v, int lane) {
    return scalar_of(v[COMPONENTS * lane], v[COMPONENTS * lane + COMPLEX]);
}

SPECIALISED vector with_lane(vector v, int lane, scalar value) {
    v[COMPONENTS * lane] = real_part(value);
    if (COMPLEX) {
        v[COMPONENTS * lane + COMPLEX] = imaginary_part(value);
    }
    return v;
}

#if COMPLEX

/* Compilers turn such a list of a vector's own reals into one shuffle. */
#if LANES == 1
#define BY_LANE(X) ((vector){X(0)})
#elif LANES == 2
#define BY_LANE(X) ((vector){X(0), X(2)})
#elif LANES == 4
#define BY_LANE(X) ((vector){X(0), X(2), X(4), X(6)})
#else
#define BY_LANE(X) ((vector){X(0), X(2), X(4), X(6), X(8), X(10), X(12), X(14)})
#endif
#define SWAPPED(at) v[(at) + 1], v[at]
#define REAL_TWICE(at) v[at], v[at]
#define IMAGINARY_TWICE(at) v[(at) + 1], v[(at) + 1]
#define IMAGINARY_SIGN(at) 0.0F, -0.0F

typedef uint32_t vector_bits __attribute__((vector_size(VECTOR_BYTES)));

SPECIALISED vector conjugate_lanes(bool is_conjugated, vector v) {
    return is_conjugated ? (vector)((vector_bits)v ^ (vector_bits)BY_LANE(IMAGINARY_SIGN)) : v;
}

SPECIALISED vector times_i(vector v) {
    v = conjugate_lanes(true, v);
    return BY_LANE(SWAPPED);
}

/* sum + v × other, lane by lane. */
SPECIALISED vector plus_lanewise(vector sum, vector v, vector other) {
    return sum + BY_LANE(REAL_TWICE) * other + BY_LANE(IMAGINARY_TWICE) * times_i(other);
}

SPECIALISED vector lanewise(vector v, vector other) {
    return BY_LANE(REAL_TWICE) * other + BY_LANE(IMAGINARY_TWICE) * times_i(other);
}

#else

SPECIALISED vector conjugate_lanes(bool is_conjugated, vector v) {
    (void)is_conjugated;
    return v;
}

/* No real has an imaginary part to multiply it. */
SPECIALISED vector times_i(vector v) {
    return v;
}

SPECIALISED vector plus_lanewise(vector sum, vector v, vector other) {
    return sum + v * other;
}

SPECIALISED vector lanewise(vector v, vector other) {
    return v * other;
}

#endif

SPECIALISED vector multiple_of(scalar factor, vector v) {
    return COMPLEX ? real_part(factor) * v + imaginary_part(factor) * times_i(v)
                   : real_part(factor) * v;
}

SPECIALISED vector plus_multiple(vector sum, scalar factor, vector v) {
    sum += real_part(factor) * v;
    return COMPLEX ? (vector)(sum + imaginary_part(factor) * times_i(v)) : sum;
}

SPECIALISED vector minus_multiple(vector sum, scalar factor, vector v) {
    sum -= real_part(factor) * v;
    return COMPLEX ? (vector)(sum - imaginary_part(factor) * times_i(v)) : sum;
}

#endif
