/* What this folder asks of the CPU and of a GPU. */
#ifndef BERTH_SPARSE_LINALG_DEVICES_H
#define BERTH_SPARSE_LINALG_DEVICES_H

#include "sparse/linalg/product.h"

/* A reduction joins a part for each so many items, whatever the thread count. */
enum { BRT_ITEMS_PER_PART = 2048 };

/* With `parts`, the call is a reduction, which leaves so many for each vector in `queue->parts`. */
typedef void brt_runner(brt_queue *queue, const brt_call *call, int parts);
brt_runner BRT_EACH_WIDE_TYPE(brt_run_on_cpu), brt_run_on_gpu;

typedef void brt_passer(brt_queue *queue, const brt_row_pass *pass);
brt_passer BRT_EACH_WIDE_TYPE(brt_pass_on_cpu), brt_pass_on_gpu;

berth_status brt_load_operations(brt_queue *queue, berth_error *error);

#endif
