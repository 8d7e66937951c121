/* What this folder asks of the CPU and of a GPU. */
#ifndef BERTH_SPARSE_LINALG_DEVICES_H
#define BERTH_SPARSE_LINALG_DEVICES_H

#include "sparse/linalg/product.h"

/* A reduction joins a part for each so many items, whatever the thread count. */
enum { BRT_ITEMS_PER_PART = 2048 };

/* With `parts`, the call is a reduction, which leaves so many for each vector in `queue->parts`. */
void brt_run_on_cpu(brt_queue *queue, const brt_call *call, int parts);
void brt_run_on_gpu(brt_queue *queue, const brt_call *call, int parts);

void brt_pass_on_cpu(brt_queue *queue, const brt_row_pass *pass);
void brt_pass_on_gpu(brt_queue *queue, const brt_row_pass *pass);

berth_status brt_load_operations(brt_queue *queue, berth_error *error);

#endif
