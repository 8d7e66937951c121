/* The caller's options, checked and copied into the solver. */
#ifndef BERTH_SPARSE_API_OPTIONS_H
#define BERTH_SPARSE_API_OPTIONS_H

#include "sparse/driver/solver.h"

/* Checks the caller's options and settles their defaults. The arrays stay the caller's. */
berth_status brt_import_options(const berth_options *given, berth_options *settled,
                                berth_error *error);

/* Copies those arrays into the solver. `permutation` is the caller's, on the host. */
berth_status brt_import_option_arrays(berth_solver *solver, const berth_options *given,
                                      const void *permutation, berth_error *error);
void brt_free_option_arrays(berth_solver *solver);

/* Once the method is chosen. */
berth_status brt_check_method_options(const berth_solver *solver, berth_error *error);

static inline berth_status brt_lacks_factor(berth_error *error) {
    return brt_fail(error, BERTH_OUT_OF_ORDER,
                    "the solver holds no factor; berth_factor must succeed first");
}

/* Whether the solver has the part of a solve that the options ask for. */
berth_status brt_check_part(const berth_solver *solver, const berth_solve_options *options,
                            berth_error *error);

/* Checks one of the caller's arrays. One in a device's memory ties the solver to that device. */
berth_status brt_accept_array(berth_solver *solver, berth_scalar type, const void *array,
                              int64_t count, const char *name, berth_error *error);

#endif
