/* A sequence's phases and lanes as the edges of a CUDA or HIP graph. */
#ifndef BERTH_DEVICE_GRAPH_H
#define BERTH_DEVICE_GRAPH_H

#include "device/launch.h"

/* Adds a `node` for `launch` after the `count` nodes `before`. Returns the API's code, or 0. */
typedef int brt_node_adder(brt_gpu *gpu, void *graph, const brt_launch *launch, void *const *before,
                           size_t count, void **node);

int brt_fill_graph(brt_gpu *gpu, void *graph, const brt_sequence *sequence, brt_node_adder *add);

#endif
