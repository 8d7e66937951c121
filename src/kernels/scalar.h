/* The type of the values, which REAL and COMPLEX name, and its arithmetic. The host compiles this
 * text too, and unless it says otherwise for real doubles.
 *
 * OpenCL C has no complex type, so a device takes a vector of two. Both forms add, subtract, take
 * a real factor and accept a zero. Everything else goes through the functions here. */
#ifndef BERTH_KERNELS_SCALAR_H
#define BERTH_KERNELS_SCALAR_H

#ifndef REAL
#define REAL double
#endif
#ifndef COMPLEX
#define COMPLEX 0
#endif

typedef REAL real;

/* 1 or 0, for the preprocessor too. */
#define REAL_IS_DOUBLE PRECISION_OF(REAL)
#define PRECISION_OF(type) PRECISION_NAMED(type)
#define PRECISION_NAMED(type) IS_DOUBLE_##type
#define IS_DOUBLE_double 1
#define IS_DOUBLE_float 0

#define COMPONENTS (COMPLEX ? 2 : 1)
#define SCALAR_BYTES (COMPONENTS * (REAL_IS_DOUBLE ? 8 : 4))

/* A matrix and its vectors are always wide. Only a complete factor may be single. */
#if !COMPLEX
typedef real scalar;
typedef double wide_scalar;
#define SCALAR_OF(type, re, im) ((void)(im), (type)(re))
#define REAL_PART(value) (value)
#define IMAGINARY_PART(value) ((void)(value), 0)
#elif defined(__OPENCL_VERSION__) || defined(__HIP__) || defined(__CUDA__)
typedef real scalar __attribute__((ext_vector_type(2)));
typedef double wide_scalar __attribute__((ext_vector_type(2)));
#define SCALAR_OF(type, re, im) ((type){re, im})
#define REAL_PART(value) ((value).x)
#define IMAGINARY_PART(value) ((value).y)
#else
typedef REAL _Complex scalar;
typedef double _Complex wide_scalar;
#define SCALAR_OF(type, re, im) __builtin_complex(re, im)
#define REAL_PART(value) (__real__(value))
#define IMAGINARY_PART(value) (__imag__(value))
#endif

DEVICE scalar scalar_of(real re, real im) {
    return SCALAR_OF(scalar, re, im);
}

DEVICE scalar from_real(real value) {
    return scalar_of(value, 0);
}

DEVICE real real_part(scalar value) {
    return REAL_PART(value);
}

DEVICE real imaginary_part(scalar value) {
    return IMAGINARY_PART(value);
}

DEVICE scalar from_wide(wide_scalar value) {
    return scalar_of((real)REAL_PART(value), (real)IMAGINARY_PART(value));
}

DEVICE wide_scalar to_wide(scalar value) {
    return SCALAR_OF(wide_scalar, (double)real_part(value), (double)imaginary_part(value));
}

DEVICE scalar conjugate_if(int is_conjugated, scalar value) {
    return scalar_of(real_part(value),
                     is_conjugated ? -imaginary_part(value) : imaginary_part(value));
}

DEVICE real size_of_real(real value) {
    return REAL_IS_DOUBLE ? (real)__builtin_fabs(value) : (real)__builtin_fabsf((float)value);
}

#if COMPLEX

/* |re| + |im|, as in LAPACK, which needs no root and cannot underflow. */
DEVICE real magnitude(scalar value) {
    return size_of_real(real_part(value)) + size_of_real(imaginary_part(value));
}

/* The real part of conj(a) b. */
DEVICE real real_product(scalar a, scalar b) {
    return real_part(a) * real_part(b) + imaginary_part(a) * imaginary_part(b);
}

DEVICE scalar mul(scalar a, scalar b) {
    return scalar_of(real_part(a) * real_part(b) - imaginary_part(a) * imaginary_part(b),
                     real_part(a) * imaginary_part(b) + imaginary_part(a) * real_part(b));
}

/* In this order it is four fused multiplications and additions. */
DEVICE scalar plus_product(scalar sum, scalar a, scalar b) {
    return scalar_of(
        real_part(sum) + real_part(a) * real_part(b) - imaginary_part(a) * imaginary_part(b),
        imaginary_part(sum) + real_part(a) * imaginary_part(b) + imaginary_part(a) * real_part(b));
}

/* The divisor is scaled first, so that its square stays in range. */
DEVICE scalar quotient(scalar a, scalar b) {
    const real size = magnitude(b);
    const scalar unit = b / size;
    return mul(a, conjugate_if(1, unit)) / (real_product(unit, unit) * size);
}

#else

DEVICE real magnitude(scalar value) {
    return size_of_real(value);
}

DEVICE real real_product(scalar a, scalar b) {
    return a * b;
}

DEVICE scalar mul(scalar a, scalar b) {
    return a * b;
}

DEVICE scalar plus_product(scalar sum, scalar a, scalar b) {
    return sum + a * b;
}

DEVICE scalar quotient(scalar a, scalar b) {
    return a / b;
}

#endif

DEVICE scalar minus_product(scalar sum, scalar a, scalar b) {
    return plus_product(sum, -a, b);
}

DEVICE scalar inverse_of(scalar value) {
    return quotient(from_real(1), value);
}

/* A Hermitian matrix's pivot has an imaginary part only by rounding. */
DEVICE scalar real_if(int is_hermitian, scalar value) {
    return is_hermitian ? from_real(real_part(value)) : value;
}

#endif
