/* The CPU's plan: supernodes cut into panels, and panels grouped into tasks.
 *
 * Factoring looks left: a panel collects the updates of earlier ones in a fixed order. Nothing in
 * the plan depends on the thread count, so no result does. */
#ifndef BERTH_SPARSE_CPU_PLAN_H
#define BERTH_SPARSE_CPU_PLAN_H

#include "sparse/analysis/symbolic/supernodes.h"

#include "sparse/matrix/scalars.h"

enum {
    BRT_WIDEST_PANEL = 192,
    BRT_WIDEST_VECTOR = 64, /* of any kernel, in bytes */
};

/* Columns with one structure. Its values are stored by rows, so that any range of rows is one
 * stream: the triangle without its unit diagonal, then the rows below. Each field is a start, and
 * the next panel's is the end. */
typedef struct {
    int64_t values;
    int64_t rows;
    int64_t updates;
    int32_t column;
    int32_t task;
} brt_panel;

/* Panel `source` has rows among the target's columns, starting with its row number `offset`. */
typedef struct {
    int32_t source;
    int32_t offset;
} brt_update;

/* Where an entry of the pattern lies in its column of the factor. */
typedef struct {
    int32_t row;
    int32_t entry;
} brt_input;

/* A solve's vector has the n columns and then, for each task, a private slot for each row that it
 * shares with later tasks. A flow is the slots that two tasks have in common. */
typedef struct {
    int32_t task; /* the other one */
    int32_t begin;
    int32_t end;
} brt_flow;

/* Consecutive panels for one thread. Each field is a start, and the next task's is the end. */
typedef struct {
    int32_t panel;
    int32_t slot;
    int32_t inflow;
    int32_t outflow;
} brt_task;

typedef struct {
    int32_t n;
    berth_scalar type;
    int lanes;             /* values in the widest vector */
    int32_t *order;        /* the unknown of each column */
    int32_t *column_of;    /* its inverse */
    int32_t *input_starts; /* for each column; the diagonal comes first */
    brt_input *inputs;

    int32_t kept; /* the last columns, of a Schur complement */
    int32_t eliminated_panels;
    int32_t panel_count;
    brt_panel *panels;
    int32_t *rows; /* under each panel, as slots, by ascending row */
    brt_update *updates;

    int32_t task_count;
    brt_task *tasks;
    int32_t *sequence;    /* the tasks in the order that they start in, each after those it needs */
    int32_t *shared_rows; /* the row of each slot from n on */
    brt_flow *inflows;
    brt_flow *outflows;

    int64_t stored_entries;
    int64_t largest_front; /* values of a panel while it is factored, padded to whole vectors */
    int32_t widest;
    double factor_ns; /* estimates for one thread */
    double solve_ns;
} brt_cpu_plan;

brt_merge_rule brt_cpu_should_merge;
berth_status brt_cpu_plan_build(const brt_pattern *pattern, const brt_symbolic *elimination,
                                berth_scalar type, int threads, brt_cpu_plan *plan,
                                berth_error *error);
int64_t brt_cpu_plan_bytes(const brt_cpu_plan *plan);
void brt_cpu_plan_free(brt_cpu_plan *plan);

static inline int brt_panel_width(const brt_panel *panel) {
    return panel[1].column - panel->column;
}

static inline int32_t brt_panel_below(const brt_panel *panel) {
    return (int32_t)(panel[1].rows - panel->rows);
}

/* The values before row `row` of a panel's triangle. */
static inline int64_t brt_triangle(int64_t row) {
    return row * (row - 1) / 2;
}

static inline int32_t brt_slot_row(const brt_cpu_plan *plan, int32_t slot) {
    return slot < plan->n ? slot : plan->shared_rows[slot - plan->n];
}

#endif
