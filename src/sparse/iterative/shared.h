/* The kernels' own functions, for the host. */
#ifndef BERTH_SPARSE_ITERATIVE_SHARED_H
#define BERTH_SPARSE_ITERATIVE_SHARED_H

#include "sparse/iterative/machine.h"

#define CHAINED 0
#define UNROLLED
#define AT_ONCE 1
#include "kernels/iterative/items.h"

#include "kernels/iterative/chains.h"

#endif
