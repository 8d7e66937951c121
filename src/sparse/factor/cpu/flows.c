/* What tasks hand to each other in a solve. */
#include "sparse/factor/cpu/tasks.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/cancel.h"

#include <stdlib.h>
#include <string.h>

static int compare_rows(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

static int32_t first_column(const brt_cpu_plan *plan, int32_t task) {
    return plan->panels[plan->tasks[task].panel].column;
}

/* Appends the task's rows that lie beyond it. The roots of its subtrees hold them all. A row is
 * among them already if `slot_of` names a slot of this task. */
static void collect_shared_rows(brt_cpu_plan *plan, const brt_panel_node *tree, int32_t t,
                                int32_t *slot_of) {
    brt_task *task = &plan->tasks[t];
    int32_t *shared = plan->shared_rows + (task->slot - plan->n);
    int32_t end = first_column(plan, t + 1);
    int32_t count = 0;
    bool sorted = true;
    for (int32_t p = task[1].panel - 1; p >= task->panel; p--) {
        if (tree[p].parent < task[1].panel) {
            continue;
        }
        for (int64_t i = plan->panels[p].rows; i < plan->panels[p + 1].rows; i++) {
            int32_t row = plan->rows[i];
            if (row >= end && slot_of[row] < task->slot) {
                slot_of[row] = task->slot;
                sorted &= count == 0 || shared[count - 1] < row;
                shared[count++] = row;
            }
        }
    }
    if (!sorted) {
        qsort(shared, (size_t)count, sizeof *shared, compare_rows);
    }
    for (int32_t i = 0; i < count; i++) {
        slot_of[shared[i]] = task->slot + i;
    }
    task[1].slot = task->slot + count;
}

static bool assign_slots(brt_cpu_plan *plan, const brt_panel_node *tree, int32_t *slot_of) {
    int64_t room = 0;
    for (int32_t p = 0; p < plan->panel_count; p++) {
        if (tree[p].parent >= plan->tasks[plan->panels[p].task + 1].panel) {
            room += brt_panel_below(&plan->panels[p]);
        }
    }
    plan->shared_rows = BRT_NEW(int32_t, room);
    if (!plan->shared_rows) {
        return false;
    }
    memset(slot_of, 0, (size_t)plan->n * sizeof *slot_of);
    plan->tasks[0].slot = plan->n;
    for (int32_t t = 0; t < plan->task_count; t++) {
        int32_t end = first_column(plan, t + 1);
        if (plan->tasks[t].slot > INT32_MAX - (plan->n - end) || brt_is_cancelled()) {
            return false;
        }
        collect_shared_rows(plan, tree, t, slot_of);
        int64_t rows_end = plan->panels[plan->tasks[t + 1].panel].rows;
        for (int64_t i = plan->panels[plan->tasks[t].panel].rows; i < rows_end; i++) {
            plan->rows[i] = plan->rows[i] < end ? plan->rows[i] : slot_of[plan->rows[i]];
        }
    }
    int32_t *fitted = brt_reallocate(plan->shared_rows,
                                     plan->tasks[plan->task_count].slot - plan->n, sizeof *fitted);
    plan->shared_rows = fitted ? fitted : plan->shared_rows;
    return fitted;
}

/* Returns how many flows leave task t, and writes them unless `flows` is NULL. */
static int32_t find_outflows(const brt_cpu_plan *plan, int32_t t, const int32_t *task_of,
                             brt_flow *flows) {
    int32_t count = 0;
    for (int32_t slot = plan->tasks[t].slot; slot < plan->tasks[t + 1].slot; count++) {
        brt_flow flow = {.task = task_of[brt_slot_row(plan, slot)], .begin = slot};
        int32_t end = first_column(plan, flow.task + 1);
        while (slot < plan->tasks[t + 1].slot && brt_slot_row(plan, slot) < end) {
            flow.end = ++slot;
        }
        if (flows) {
            flows[count] = flow;
        }
    }
    return count;
}

static bool list_flows(brt_cpu_plan *plan, int32_t *task_of) {
    brt_task *tasks = plan->tasks;
    for (int32_t t = 0, column = 0; t < plan->task_count; t++) {
        for (int32_t end = first_column(plan, t + 1); column < end; column++) {
            task_of[column] = t;
        }
    }
    for (int32_t t = 0; t < plan->task_count; t++) {
        tasks[t + 1].outflow = tasks[t].outflow + find_outflows(plan, t, task_of, NULL);
    }
    int32_t total = tasks[plan->task_count].outflow;
    plan->outflows = BRT_NEW(brt_flow, total);
    plan->inflows = BRT_NEW(brt_flow, total);
    if (!plan->outflows || !plan->inflows) {
        return false;
    }
    for (int32_t t = 0; t < plan->task_count; t++) {
        find_outflows(plan, t, task_of, plan->outflows + tasks[t].outflow);
    }
    for (int32_t f = 0; f < total; f++) {
        tasks[plan->outflows[f].task].inflow++;
    }
    for (int32_t t = 0; t < plan->task_count; t++) {
        tasks[t + 1].inflow += tasks[t].inflow;
    }
    /* Filling from the end leaves each list in the order that its sources start in. */
    for (int32_t i = plan->task_count - 1; i >= 0; i--) {
        int32_t t = plan->sequence[i];
        for (int32_t f = tasks[t].outflow; f < tasks[t + 1].outflow; f++) {
            brt_flow flow = plan->outflows[f];
            plan->inflows[--tasks[flow.task].inflow] = (brt_flow){t, flow.begin, flow.end};
        }
    }
    return true;
}

bool brt_cpu_connect_tasks(brt_cpu_plan *plan, const brt_panel_node *tree, int32_t *scratch) {
    return assign_slots(plan, tree, scratch) && list_flows(plan, scratch);
}
