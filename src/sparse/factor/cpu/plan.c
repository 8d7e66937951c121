#include "sparse/factor/cpu/plan.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/analysis/symbolic/permuted.h"
#include "sparse/factor/cpu/tasks.h"
#include "sparse/matrix/counting_sort.h"

#include <string.h>

/* A front with no more rows than this is quicker one column at a time. */
#define SIMPLICIAL_FRONT 6

/* Padding costs every solve its bytes; a panel fewer saves its overhead and a pass over its rows.
 */
bool brt_cpu_should_merge(const brt_block *child, const brt_block *parent, const void *context) {
    (void)context;
    int64_t pivots = (int64_t)child->pivots + parent->pivots;
    if (pivots + parent->below <= SIMPLICIAL_FRONT) {
        return false;
    }
    int64_t added = child->pivots * ((int64_t)parent->pivots + parent->below - child->below);
    if (child->pivots + child->below <= SIMPLICIAL_FRONT) {
        return added <= 2;
    }
    int64_t entries = brt_triangle(pivots + 1) + pivots * parent->below;
    return added <= 16 + child->below || (added <= INT64_C(8) * child->below &&
                                          (added + child->zeros + parent->zeros) * 20 <= entries);
}

/* Narrow panels keep threads busy on a small front; wide ones reread less of a large front. */
static int32_t panel_width(const brt_supernodes *supernodes, int32_t s, int lanes) {
    int64_t pivots = supernodes->first[s + 1] - supernodes->first[s];
    int64_t front = pivots + supernodes->row_starts[s + 1] - supernodes->row_starts[s];
    if (supernodes->block_width && pivots > 1) {
        return supernodes->block_width;
    }
    if (front <= SIMPLICIAL_FRONT || pivots == 1) {
        return 1;
    }
    int64_t widest = front < 2000 ? 96 : BRT_WIDEST_PANEL;
    return (int32_t)brt_round_up(brt_divide_up(pivots, brt_divide_up(pivots, widest)), lanes);
}

static void count_panels(const brt_supernodes *supernodes, brt_cpu_plan *plan, int64_t *row_count) {
    for (int32_t s = 0; s < supernodes->count; s++) {
        int32_t width = panel_width(supernodes, s, plan->lanes);
        int64_t below = supernodes->row_starts[s + 1] - supernodes->row_starts[s];
        for (int64_t left = supernodes->first[s + 1] - supernodes->first[s]; left > 0;
             left -= width) {
            plan->panel_count++;
            *row_count += brt_max(left - width, 0) + below;
        }
    }
}

static bool cut_panels(const brt_supernodes *supernodes, brt_cpu_plan *plan, brt_panel_node *tree,
                       int32_t *panel_of) {
    int32_t p = 0;
    int64_t at = 0;
    for (int32_t s = 0; s < supernodes->count; s++) {
        int32_t width = panel_width(supernodes, s, plan->lanes);
        int32_t end = supernodes->first[s + 1];
        for (int32_t column = supernodes->first[s]; column < end; p++) {
            if (brt_is_cancelled_at(p)) {
                return false;
            }
            plan->panels[p] = (brt_panel){.rows = at, .column = column};
            for (int i = 0; i < width && column < end; i++) {
                panel_of[column++] = p;
            }
            for (int32_t row = column; row < end; row++) {
                plan->rows[at++] = row;
            }
            for (int64_t i = supernodes->row_starts[s]; i < supernodes->row_starts[s + 1]; i++) {
                plan->rows[at++] = supernodes->rows[i];
            }
            tree[p] = (brt_panel_node){.parent = p + 1};
        }
    }
    plan->panels[p] = (brt_panel){.rows = at, .column = plan->n};
    for (int32_t s = 0; s < supernodes->count; s++) {
        int32_t parent = supernodes->parent[s];
        tree[panel_of[supernodes->first[s + 1] - 1]].parent =
            parent < 0 ? -1 : panel_of[supernodes->first[parent]];
    }
    return true;
}

/* Past the rows, from `offset` on, that lie among the columns of `target`. */
static int32_t end_of_update(const int32_t *rows, int32_t offset, int32_t below,
                             const brt_panel *target) {
    do {
        offset++;
    } while (offset < below && rows[offset] < target[1].column);
    return offset;
}

/* Counts each panel's updates into the next panel's start, and estimates the times. */
static void weigh_panels(brt_cpu_plan *plan, brt_panel_node *tree, const int32_t *panel_of) {
    const float ns_per_product =
        brt_is_complex(plan->type) ? 0.8F / (float)plan->lanes : 0.4F / (float)plan->lanes;
    for (int32_t p = 0; p < plan->panel_count && !brt_is_cancelled_at(p); p++) {
        const int32_t *rows = plan->rows + plan->panels[p].rows;
        int32_t below = brt_panel_below(&plan->panels[p]);
        int width = brt_panel_width(&plan->panels[p]);
        float depth = (float)width;
        for (int32_t offset = 0, end; p < plan->eliminated_panels && offset < below; offset = end) {
            int32_t target = panel_of[rows[offset]];
            end = end_of_update(rows, offset, below, &plan->panels[target]);
            plan->panels[target + 1].updates++;
            tree[target].factor_ns += 8 + ns_per_product * (depth + 6) * (float)(below - offset) *
                                              (float)(end - offset + 2);
        }
        float entries = depth * ((float)below + depth / 2);
        tree[p].factor_ns += 12 * depth + entries * (1 + ns_per_product * depth / 2);
        tree[p].solve_ns = 5 * depth + (float)below + 0.6F * entries;
        plan->factor_ns += tree[p].factor_ns;
        plan->solve_ns += tree[p].solve_ns;
        plan->widest = (int32_t)brt_max(plan->widest, width);
        plan->largest_front = brt_max(plan->largest_front,
                                      brt_round_up(width, plan->lanes) * ((int64_t)width + below));
    }
}

/* Sources are listed in the order that they start in, so a panel waits as late as it can. */
static bool list_updates(brt_cpu_plan *plan, const int32_t *panel_of) {
    int64_t total = 0;
    for (int32_t p = 1; p <= plan->panel_count; p++) {
        int64_t count = plan->panels[p].updates;
        plan->panels[p].updates = total;
        total += count;
    }
    plan->updates = BRT_NEW(brt_update, total);
    for (int32_t i = 0; plan->updates && !brt_is_cancelled() && i < plan->task_count; i++) {
        const brt_task *task = &plan->tasks[plan->sequence[i]];
        for (int32_t p = task->panel; p < task[1].panel && !brt_is_cancelled_at(p); p++) {
            const int32_t *rows = plan->rows + plan->panels[p].rows;
            int32_t below = brt_panel_below(&plan->panels[p]);
            for (int32_t offset = 0; p < plan->eliminated_panels && offset < below;) {
                brt_panel *target = &plan->panels[panel_of[rows[offset]]];
                plan->updates[target[1].updates++] = (brt_update){p, offset};
                offset = end_of_update(rows, offset, below, target);
            }
        }
    }
    return plan->updates && !brt_is_cancelled();
}

/* Kernels write whole vectors past a row's end, so a gap follows each task's values. */
static void place_values(brt_cpu_plan *plan) {
    int64_t at = 0;
    for (int32_t t = 0; t < plan->task_count; t++) {
        for (int32_t p = plan->tasks[t].panel; p < plan->tasks[t + 1].panel; p++) {
            int64_t width = brt_panel_width(&plan->panels[p]);
            plan->panels[p].values = at;
            at += brt_triangle(width) + width * brt_panel_below(&plan->panels[p]);
        }
        at += plan->lanes;
    }
    plan->panels[plan->panel_count].values = at;
    plan->stored_entries = at - (int64_t)plan->task_count * plan->lanes + plan->n;
}

typedef struct {
    brt_job job;
    const brt_pattern *pattern;
    const brt_supernodes *supernodes;
    brt_cpu_plan *plan;
    int threads;
    bool is_done;
} planning;

static void place_inputs(void *context, int32_t first, int32_t end, int32_t *cursors, bool stores) {
    const planning *p = context;
    brt_input *inputs = p->plan->inputs;
    brt_permuted batch;
    brt_start_permuted(p->pattern, p->plan->column_of, first, end, &batch);
    while (brt_next_permuted(&batch)) {
        brt_take_places(cursors, batch.columns, batch.count);
        for (int k = 0; stores && k < batch.count; k++) {
            __builtin_prefetch(&inputs[batch.columns[k]], 1);
        }
        for (int k = 0; stores && k < batch.count; k++) {
            inputs[batch.columns[k]] = (brt_input){batch.rows[k], batch.first + k};
        }
    }
}

static void put_diagonals_first(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const brt_cpu_plan *plan = context;
    for (int64_t j = first; j < end; j++) {
        brt_input *inputs = plan->inputs + plan->input_starts[j];
        brt_input *diagonal = inputs;
        while (diagonal->row != j) {
            diagonal++;
        }
        const brt_input displaced = *inputs;
        *inputs = *diagonal;
        *diagonal = displaced;
    }
}

static bool list_inputs(planning *p) {
    brt_cpu_plan *plan = p->plan;
    plan->input_starts = BRT_NEW(int32_t, plan->n + INT64_C(1));
    plan->inputs = BRT_NEW(brt_input, p->pattern->entries);
    if (!plan->input_starts || !plan->inputs ||
        !brt_counting_sort((brt_sorting){plan->n, p->pattern->colptr, plan->n, place_inputs, p},
                           p->threads, plan->input_starts)) {
        return false;
    }
    brt_parallel_for(p->threads, plan->n, BRT_EVEN_RANGES, put_diagonals_first, plan);
    return true;
}

static bool plan_panels(const brt_supernodes *supernodes, brt_cpu_plan *plan) {
    int64_t row_count = 0;
    count_panels(supernodes, plan, &row_count);
    plan->panels = BRT_NEW(brt_panel, plan->panel_count + INT64_C(1));
    plan->rows = BRT_NEW(int32_t, row_count);
    brt_panel_node *tree = BRT_NEW(brt_panel_node, plan->panel_count);
    int32_t *panel_of = BRT_NEW(int32_t, plan->n);
    bool done = plan->panels && plan->rows && tree && panel_of &&
                cut_panels(supernodes, plan, tree, panel_of);
    if (done) {
        plan->eliminated_panels = plan->kept ? panel_of[plan->n - plan->kept] : plan->panel_count;
        weigh_panels(plan, tree, panel_of);
        done = !brt_is_cancelled() && brt_cpu_form_tasks(plan, tree) &&
               list_updates(plan, panel_of) && brt_cpu_connect_tasks(plan, tree, panel_of);
    }
    if (done) {
        place_values(plan);
    }
    brt_free(tree);
    brt_free(panel_of);
    return done;
}

static void run_inputs(brt_job *job, int thread) {
    (void)thread;
    ((planning *)job)->is_done = list_inputs((planning *)job);
}

/* The panels and the inputs need nothing of each other. The second's job follows the first's. */
static void run_both(brt_job *job, int thread) {
    (void)thread;
    planning *p = (planning *)job;
    brt_spawn(&p[1].job);
    p->is_done = plan_panels(p->supernodes, p->plan);
}

berth_status brt_cpu_plan_build(const brt_pattern *pattern, const brt_symbolic *elimination,
                                berth_scalar type, int threads, brt_cpu_plan *plan,
                                berth_error *error) {
    *plan = (brt_cpu_plan){
        .n = pattern->n, .type = type, .lanes = (int)(BRT_WIDEST_VECTOR / brt_scalar_bytes(type))};
    brt_supernodes supernodes;
    berth_status status = brt_find_supernodes(pattern, elimination, brt_cpu_should_merge, NULL,
                                              threads, &supernodes, error);
    if (status) {
        return status;
    }
    plan->kept = elimination->kept;
    plan->order = supernodes.order;
    plan->column_of = supernodes.column_of;
    supernodes.order = supernodes.column_of = NULL;
    threads = brt_threads_for(pattern->entries, threads);
    planning parts[] = {{{.run = run_both}, pattern, &supernodes, plan, threads, false},
                        {{.run = run_inputs}, pattern, &supernodes, plan, threads, false}};
    brt_wait(threads, &parts->job);
    const bool done = parts[0].is_done && parts[1].is_done;
    brt_supernodes_free(&supernodes);
    if (!done) {
        brt_cpu_plan_free(plan);
    }
    return done ? BERTH_OK : brt_stopped(error, "the plan");
}

int64_t brt_cpu_plan_bytes(const brt_cpu_plan *plan) {
    const brt_panel *panels_end = &plan->panels[plan->panel_count];
    const brt_task *tasks_end = &plan->tasks[plan->task_count];
    int64_t indices =
        1 + panels_end->rows + 2 * (int64_t)plan->n + plan->task_count + tasks_end->slot;
    return indices * (int64_t)sizeof(int32_t) +
           plan->input_starts[plan->n] * (int64_t)sizeof(brt_input) +
           (plan->panel_count + 1) * (int64_t)sizeof(brt_panel) +
           panels_end->updates * (int64_t)sizeof(brt_update) +
           (plan->task_count + 1) * (int64_t)sizeof(brt_task) +
           tasks_end->outflow * (int64_t)sizeof(brt_flow) * 2;
}

void brt_cpu_plan_free(brt_cpu_plan *plan) {
    brt_free(plan->order);
    brt_free(plan->column_of);
    brt_free(plan->input_starts);
    brt_free(plan->inputs);
    brt_free(plan->panels);
    brt_free(plan->rows);
    brt_free(plan->updates);
    brt_free(plan->tasks);
    brt_free(plan->sequence);
    brt_free(plan->shared_rows);
    brt_free(plan->inflows);
    brt_free(plan->outflows);
    *plan = (brt_cpu_plan){0};
}
