/* The kernels' own functions, for the host. */
#ifndef BERTH_SPARSE_LINALG_HOST_KERNELS_H
#define BERTH_SPARSE_LINALG_HOST_KERNELS_H

#include "kernels/sources.h"
#include "sparse/linalg/queue.h"

#define CHAINED 0
#define UNROLLED
#define AT_ONCE 1
#include "kernels/chained.h"

#include "kernels/linalg/items.h"

#include "kernels/linalg/factor_items.h"

#include "kernels/linalg/recurrences.h"
#include "kernels/linalg/row_passes.h"

#endif
