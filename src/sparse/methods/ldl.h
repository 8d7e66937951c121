/* The method for symmetric matrices. */
#ifndef BERTH_SPARSE_METHODS_LDL_H
#define BERTH_SPARSE_METHODS_LDL_H

#include "sparse/direct/direct.h"

/* Whether the options ask for something that only static pivots give, which these words list. */
bool brt_prescribes_pivots(const berth_solver *solver);
#define BRT_STATIC_OPTIONS "signs, regularisation, refuse_tiny_pivots, a batch or the device mpi"

/* The factor of the matrix itself, for a solver of this method that never pivots. */
const brt_direct *brt_ldl_factor(const berth_solver *solver);

#endif
