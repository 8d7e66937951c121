/* A computation as far as memory can see it: each result's size, what it is made from, and the
 * order of the steps. From that, brt_dag_measure finds the buffer that each device reserves. */
#ifndef BERTH_FIT_GRAPH_GRAPH_H
#define BERTH_FIT_GRAPH_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

/* Devices are the GPUs from 0, then the host. */
enum { BRT_MOST_GPUS = 16, BRT_MOST_SOURCES = 7, BRT_NO_DEVICE = -1 };

/* A node's number. 0 stands for none, and is ignored as a source. */
typedef int brt_value;

typedef enum {
    NODE_NONE,
    NODE_WEIGHT,
    NODE_CACHE,
    NODE_INPUT,
    NODE_VIEW,      /* part of its source's memory */
    NODE_COPY,      /* its source, brought to another device */
    NODE_FRESH,     /* an operation that needs new memory */
    NODE_IN_PLACE,  /* one that may overwrite a source of its own size that nothing else needs */
    NODE_ROTARY,    /* the same, but its small weights do not decide where it runs */
    NODE_ATTENTION, /* a fresh one whose small weights do not decide that either */
    NODE_ANCHORED,  /* a fresh one that runs beside its weights even when they are on the host */
    NODE_STORE,     /* one that writes into a source, and runs there if that is a cache */
} brt_node_kind;

typedef struct {
    int64_t bytes;
    int64_t scratch; /* that follows it on a GPU, and not its copies */
    int64_t offset;
    brt_value sources[BRT_MOST_SOURCES];
    brt_value base;      /* the node whose memory this is: itself, unless it is a view */
    brt_value next_copy; /* the node's copies form a list */
    int due;             /* a copy is made before the step of this number */
    int readers;         /* that have yet to run */
    int16_t padding;     /* added on a GPU */
    int8_t device;
    uint8_t kind;
    bool is_narrow; /* it has too few tokens to be worth bringing weights to a GPU */
    bool is_early;  /* it has its memory from the start, as inputs do */
    bool visited;
    bool kept;  /* lives to the end */
    bool owned; /* holds memory in its device's buffer */
} brt_node;

/* Starts zeroed. A lack of memory sets `failed`, after which new nodes are 0. */
typedef struct {
    brt_node *nodes;
    brt_value *steps; /* inputs and operations, in the order that they run */
    int count;
    int step_count;
    int room;
    bool is_narrow; /* what new nodes take */
    bool failed;
} brt_dag;

/* Empties the graph and keeps its memory for the next one. False if it has none. */
bool brt_dag_start(brt_dag *graph);
void brt_dag_free(brt_dag *graph);

brt_value brt_dag_add(brt_dag *graph, brt_node_kind kind, int64_t bytes,
                      const brt_value sources[BRT_MOST_SOURCES]);

#define BRT_NODE(graph, kind, bytes, ...) \
    brt_dag_add(graph, kind, bytes, (brt_value[BRT_MOST_SOURCES]){__VA_ARGS__})

/* Weights or a cache, which are on their device already. */
brt_value brt_dag_resident(brt_dag *graph, brt_node_kind kind, int64_t bytes, int64_t padding,
                           int device);

/* Appends to the steps whatever `value` still needs, depth first, and then `value`. */
void brt_dag_run(brt_dag *graph, brt_value value);

/* Gives each step a device, and adds the copies between devices. The first GPU runs operations
 * whose weights are on the host, unless they are narrow. */
void brt_dag_schedule(brt_dag *graph, int gpus);

/* Schedules the graph, and gives the buffer of each GPU and of the host; nothing if it has failed.
 * A pipeline keeps several sets of inputs and copies alive throughout. */
void brt_dag_measure(brt_dag *graph, int gpus, bool pipelined, int64_t buffer_bytes[]);

/* What a block of this size takes on a device. */
int64_t brt_aligned_bytes(int64_t bytes, int64_t padding, bool on_gpu);

#endif
