/* Plays a graph through a best-fit allocator. The gaps that it leaves are part of the answer: they
 * can double a buffer. */
#include "base/numbers.h"
#include "fit/graph/graph.h"

#include <string.h>

enum { GPU_ALIGNMENT = 128, HOST_ALIGNMENT = 32, PIPELINE_COPIES = 4, MOST_GAPS = 64 };

typedef struct {
    int64_t start;
    int64_t bytes;
} gap;

typedef struct {
    gap gaps[MOST_GAPS]; /* by address; one has no end */
    int gap_count;
    int64_t peak;
    int64_t permanent;
} arena;

typedef struct {
    brt_node *nodes;
    arena arenas[BRT_MOST_GPUS + 1];
    int host;
    bool pipelined;
} replay;

int64_t brt_aligned_bytes(int64_t bytes, int64_t padding, bool on_gpu) {
    return on_gpu ? brt_round_up(bytes + padding, GPU_ALIGNMENT)
                  : brt_round_up(bytes, HOST_ALIGNMENT);
}

static void remove_gap(arena *a, int index) {
    a->gap_count--;
    memmove(&a->gaps[index], &a->gaps[index + 1], (a->gap_count - index) * sizeof(gap));
}

/* The smallest gap that is large enough, and the higher of equals. */
static int64_t take(arena *a, int64_t bytes) {
    gap *best = NULL;
    for (gap *each = a->gaps; each < a->gaps + a->gap_count; each++) {
        if (each->bytes >= bytes && (!best || each->bytes <= best->bytes)) {
            best = each;
        }
    }
    int64_t start = best ? best->start : a->peak;
    a->peak = brt_max(a->peak, start + bytes);
    if (best && best->bytes == bytes) {
        remove_gap(a, (int)(best - a->gaps));
    } else if (best) {
        *best = (gap){start + bytes, best->bytes - bytes};
    }
    return start;
}

static void join_with_next(arena *a, int index) {
    gap *first = &a->gaps[index];
    if (index + 1 < a->gap_count && first->start + first->bytes == first[1].start) {
        first->bytes += first[1].bytes;
        remove_gap(a, index + 1);
    }
}

/* Gaps join only their neighbours in the list. An empty tensor leaves an empty gap, which may lie
 * inside another and keep that from joining the next: llama.cpp's buffers show this too. */
static void give_back(arena *a, gap freed) {
    int below = 0;
    for (int i = 0; i < a->gap_count; i++) {
        gap *each = &a->gaps[i];
        if (each->start + each->bytes == freed.start) {
            each->bytes += freed.bytes;
            join_with_next(a, i);
            return;
        }
        if (freed.start + freed.bytes == each->start) {
            *each = (gap){freed.start, freed.bytes + each->bytes};
            if (i > 0) {
                join_with_next(a, i - 1);
            }
            return;
        }
        below += each->start < freed.start;
    }
    if (a->gap_count < MOST_GAPS) { /* forgetting a gap only raises the answer */
        memmove(&a->gaps[below + 1], &a->gaps[below], (a->gap_count++ - below) * sizeof(gap));
        a->gaps[below] = freed;
    }
}

static int64_t footprint(const replay *r, const brt_node *node) {
    return brt_aligned_bytes(node->bytes, node->padding + node->scratch, node->device != r->host);
}

static bool overwrite_source(replay *r, brt_node *node) {
    for (int i = 0; i < BRT_MOST_SOURCES && node->sources[i]; i++) {
        brt_node *source = &r->nodes[node->sources[i]];
        if (source->owned && !source->kept && source->readers == 1 &&
            source->bytes == node->bytes) {
            source->owned = false;
            node->offset = source->offset;
            return true;
        }
    }
    return false;
}

static void place(replay *r, brt_node *node) {
    arena *a = &r->arenas[node->device];
    if (r->pipelined && (node->kind == NODE_COPY || node->kind == NODE_INPUT)) {
        a->permanent += PIPELINE_COPIES * footprint(r, node);
    } else if (node->kind != NODE_STORE) {
        bool may_overwrite = node->kind == NODE_IN_PLACE || node->kind == NODE_ROTARY;
        if (!may_overwrite || !overwrite_source(r, node)) {
            node->offset = take(a, footprint(r, node));
        }
        node->owned = true;
    }
}

static void execute(replay *r, brt_node *node) {
    place(r, node);
    for (int i = 0; i < BRT_MOST_SOURCES && node->sources[i]; i++) {
        brt_node *source = &r->nodes[r->nodes[node->sources[i]].base];
        if (--source->readers == 0 && source->owned && !source->kept) {
            give_back(&r->arenas[source->device], (gap){source->offset, footprint(r, source)});
        }
    }
}

static void count_readers(replay *r, const brt_node *node) {
    for (int i = 0; i < BRT_MOST_SOURCES && node->sources[i]; i++) {
        r->nodes[r->nodes[node->sources[i]].base].readers++;
    }
}

void brt_dag_measure(brt_dag *graph, int gpus, bool pipelined, int64_t buffer_bytes[]) {
    brt_dag_schedule(graph, gpus);
    if (graph->failed) {
        return;
    }
    replay r = {.nodes = graph->nodes, .host = gpus, .pipelined = pipelined};
    for (int device = 0; device <= gpus; device++) {
        give_back(&r.arenas[device], (gap){0, INT64_MAX / 2});
    }
    brt_node *end = graph->nodes + graph->count;
    brt_node *copy = end;
    while (copy[-1].kind == NODE_COPY) {
        count_readers(&r, --copy);
    }
    for (int i = 0; i < graph->step_count; i++) {
        count_readers(&r, &r.nodes[graph->steps[i]]);
    }
    for (int i = 0; i < graph->step_count; i++) {
        if (r.nodes[graph->steps[i]].is_early) {
            place(&r, &r.nodes[graph->steps[i]]);
        }
    }
    for (int i = 0; i < graph->step_count; i++) {
        for (; copy < end && copy->due == i; copy++) {
            execute(&r, copy);
        }
        if (!r.nodes[graph->steps[i]].is_early) {
            execute(&r, &r.nodes[graph->steps[i]]);
        }
    }
    for (int device = 0; device <= gpus; device++) {
        buffer_bytes[device] = r.arenas[device].permanent + r.arenas[device].peak;
    }
}
