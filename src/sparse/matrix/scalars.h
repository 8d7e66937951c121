/* The four scalar types, for code that serves them all. Inside the solver a matrix and its vectors
 * are arrays of doubles, with two for a complex value. */
#ifndef BERTH_SPARSE_MATRIX_SCALARS_H
#define BERTH_SPARSE_MATRIX_SCALARS_H

#include <berth/sparse.h>

#include <stdbool.h>

static inline bool brt_is_complex(berth_scalar type) {
    return type == BERTH_COMPLEX128 || type == BERTH_COMPLEX64;
}

static inline bool brt_is_single(berth_scalar type) {
    return type == BERTH_FLOAT32 || type == BERTH_COMPLEX64;
}

static inline berth_scalar brt_scalar_type(bool is_complex, bool is_single) {
    return is_complex ? (is_single ? BERTH_COMPLEX64 : BERTH_COMPLEX128)
                      : (is_single ? BERTH_FLOAT32 : BERTH_FLOAT64);
}

static inline int brt_components(berth_scalar type) {
    return brt_is_complex(type) ? 2 : 1;
}

static inline int64_t brt_scalar_bytes(berth_scalar type) {
    return brt_components(type) * (int64_t)(brt_is_single(type) ? sizeof(float) : sizeof(double));
}

static inline const char *brt_scalar_name(berth_scalar type) {
    static const char *const names[] = {"float64", "float32", "complex128", "complex64"};
    return names[type];
}

/* One value of any type, where speed does not matter. */
typedef double _Complex brt_number;

static inline brt_number brt_read_number(berth_scalar type, const void *array, int64_t index) {
    double parts[2] = {0, 0};
    for (int64_t part = 0, count = brt_components(type); part < count; part++) {
        parts[part] = brt_is_single(type) ? ((const float *)array)[count * index + part]
                                          : ((const double *)array)[count * index + part];
    }
    return __builtin_complex(parts[0], parts[1]);
}

static inline void brt_write_number(berth_scalar type, void *array, int64_t index,
                                    brt_number value) {
    /* A real number has one place, in which the real part is written last. */
    const int64_t count = brt_components(type);
    if (brt_is_single(type)) {
        ((float *)array)[count * index + count - 1] = (float)__imag__ value;
        ((float *)array)[count * index] = (float)__real__ value;
    } else {
        ((double *)array)[count * index + count - 1] = __imag__ value;
        ((double *)array)[count * index] = __real__ value;
    }
}

static inline brt_number brt_conjugate(brt_number value) {
    return __builtin_complex(__real__ value, -__imag__ value);
}

/* |re| + |im|, as the kernels measure. */
static inline double brt_magnitude(brt_number value) {
    return __builtin_fabs(__real__ value) + __builtin_fabs(__imag__ value);
}

/* A file that is compiled for several types gives its functions such names. The lists are in the
 * order of berth_scalar, and of whether the type is complex. */
#ifndef SCALAR_NAME
#define SCALAR_NAME float64
#endif
#define BRT_TYPED(name) BRT_WITH_TYPE(name, SCALAR_NAME)
#define BRT_WITH_TYPE(name, type) BRT_PASTED(name, type)
#define BRT_PASTED(name, type) name##_##type
#define BRT_EACH_TYPE(name) name##_float64, name##_float32, name##_complex128, name##_complex64
#define BRT_EACH_WIDE_TYPE(name) name##_float64, name##_complex128

#endif
