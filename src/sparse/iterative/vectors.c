#include "sparse/iterative/vectors.h"

#include <math.h>

static const int64_t NUMBER = sizeof(double);

void brt_combine(brt_machine *machine, int32_t n, double a, brt_vector from, double b,
                 brt_vector other, double c, brt_vector to) {
    brt_run(machine, &(brt_work){.operation = OPERATION_combine,
                                 .on = {.from = from.array, .other = other.array, .to = to.array},
                                 .with = {from.first, other.first, to.first, a, b, c, .count = n}});
}

void brt_scale_add(brt_machine *machine, int32_t n, double a, brt_vector from, double c,
                   brt_vector to) {
    brt_combine(machine, n, a, from, 0, from, c, to);
}

static brt_work reduction(brt_operation operation, int32_t n, double scale, brt_vector x,
                          brt_vector y) {
    return (brt_work){.operation = operation,
                      .on = {.from = x.array, .other = y.array},
                      .with = {.from = x.first, .other = y.first, .a = scale, .count = n}};
}

double brt_dot(brt_machine *machine, int32_t n, brt_vector x, brt_vector y) {
    const brt_work work = reduction(OPERATION_dot_product, n, 1, x, y);
    return brt_reduction(machine, &work);
}

double brt_largest(brt_machine *machine, int32_t n, brt_vector x) {
    const brt_work work = reduction(OPERATION_largest, n, 1, x, x);
    return brt_reduction(machine, &work);
}

double brt_norm(brt_machine *machine, int32_t n, brt_vector x) {
    const double square = brt_dot(machine, n, x, x);
    if (square > 1e-200 && isfinite(square)) {
        return sqrt(square);
    }
    const double most = brt_largest(machine, n, x);
    if (most == 0 || !isfinite(most)) {
        return most;
    }
    const double scale = most < 1 ? 0x1p600 : 0x1p-600;
    const brt_work work = reduction(OPERATION_dot_product, n, scale, x, x);
    return sqrt(brt_reduction(machine, &work)) / scale;
}

int32_t brt_first_not_finite(brt_machine *machine, int32_t n, brt_vector x) {
    const brt_work work = reduction(OPERATION_first_not_finite, n, 1, x, x);
    return brt_find(machine, &work);
}

bool brt_is_resident(const brt_machine *machine, const double *array) {
    brt_gpu_api api;
    return !machine->gpu || brt_is_device_array(array, &api);
}

void brt_import_vector(brt_machine *machine, int32_t n, brt_vector callers, brt_vector to) {
    if (brt_is_resident(machine, callers.array)) {
        brt_scale_add(machine, n, 1, callers, 0, to);
    } else if (n > 0) {
        brt_put(machine, to.array, to.first * NUMBER, callers.array + callers.first, n * NUMBER);
    }
}

void brt_export_vector(brt_machine *machine, int32_t n, brt_vector from, brt_vector callers) {
    if (brt_is_resident(machine, callers.array)) {
        brt_scale_add(machine, n, 1, from, 0, callers);
    } else if (n > 0) {
        brt_get(machine, from.array, from.first * NUMBER, callers.array + callers.first,
                n * NUMBER);
    }
}
