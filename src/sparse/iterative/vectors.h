/* Arithmetic on vectors of n numbers in a machine's memory. */
#ifndef BERTH_SPARSE_ITERATIVE_VECTORS_H
#define BERTH_SPARSE_ITERATIVE_VECTORS_H

#include "sparse/iterative/machine.h"

/* An OpenCL array has no address to add to, so the offset travels beside it. */
typedef struct {
    double *array;
    int64_t first;
} brt_vector;

static inline brt_vector brt_vector_at(const double *array, int64_t first) {
    return (brt_vector){(double *)array, first};
}

/* to = a from + c to. With c zero, `to` is not read; with a zero, nor is `from`. */
void brt_scale_add(brt_machine *machine, int32_t n, double a, brt_vector from, double c,
                   brt_vector to);

/* to = a from + b other + c to. */
void brt_combine(brt_machine *machine, int32_t n, double a, brt_vector from, double b,
                 brt_vector other, double c, brt_vector to);

double brt_dot(brt_machine *machine, int32_t n, brt_vector x, brt_vector y);

/* The infinity norm and the 2-norm, which does not overflow on its way. NaN counts as infinite. */
double brt_largest(brt_machine *machine, int32_t n, brt_vector x);
double brt_norm(brt_machine *machine, int32_t n, brt_vector x);

/* The first item that is not finite, or -1. */
int32_t brt_first_not_finite(brt_machine *machine, int32_t n, brt_vector x);

/* Whether operations can use the caller's array where it is. */
bool brt_is_resident(const brt_machine *machine, const double *array);

/* Copies from or to the caller's array, which is on the host or on the machine's device. */
void brt_import_vector(brt_machine *machine, int32_t n, brt_vector callers, brt_vector to);
void brt_export_vector(brt_machine *machine, int32_t n, brt_vector from, brt_vector callers);

#endif
