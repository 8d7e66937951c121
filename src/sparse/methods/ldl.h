/* The method for symmetric matrices. */
#ifndef BERTH_SPARSE_METHODS_LDL_H
#define BERTH_SPARSE_METHODS_LDL_H

#include "sparse/direct/direct.h"

/* The factor of the matrix itself, for a solver of this method that never pivots. */
const brt_direct *brt_ldl_factor(const berth_solver *solver);

#endif
