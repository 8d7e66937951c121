/* The steps of planning that share the panels out among threads. Each is false without memory. */
#ifndef BERTH_SPARSE_CPU_TASKS_H
#define BERTH_SPARSE_CPU_TASKS_H

#include "sparse/factor/cpu/plan.h"

/* A panel in the tree, which is in postorder. */
typedef struct {
    int32_t parent;
    float factor_ns;
    float solve_ns;
} brt_panel_node;

/* Sets each panel's task, each task's panels, and the sequence. */
bool brt_cpu_form_tasks(brt_cpu_plan *plan, const brt_panel_node *tree);

/* Turns the plan's rows into slots, and lists the flows. `scratch` has n items. */
bool brt_cpu_connect_tasks(brt_cpu_plan *plan, const brt_panel_node *tree, int32_t *scratch);

#endif
