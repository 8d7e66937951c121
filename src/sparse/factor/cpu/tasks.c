#include "sparse/factor/cpu/tasks.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Whole subtrees make about this many tasks; the panels above them make one each. */
#define SUBTREE_TASKS 128
#define SHORTEST_SUBTREE_NS 200000
#define SHORTEST_TASK_NS 30000

typedef struct {
    int32_t start; /* its first panel */
    float weight;
} subtree;

typedef struct {
    int32_t task;
    bool waits;
    double path_ns; /* from its start to the end of the factorisation */
} ranked_task;

/* The weight gives a solve as much say as a factorisation, as both run the same tasks. */
static void weigh_subtrees(const brt_cpu_plan *plan, const brt_panel_node *tree,
                           subtree *subtrees) {
    float solves = (float)(plan->factor_ns / plan->solve_ns);
    for (int32_t p = 0; p < plan->panel_count; p++) {
        subtrees[p] = (subtree){p, (tree[p].factor_ns + solves * tree[p].solve_ns) / 2};
    }
    for (int32_t p = 0; p < plan->panel_count; p++) {
        if (tree[p].parent >= 0) {
            subtree *parent = &subtrees[tree[p].parent];
            parent->weight += subtrees[p].weight;
            parent->start = parent->start < subtrees[p].start ? parent->start : subtrees[p].start;
        }
    }
}

/* Light subtrees share a task with their neighbours. So do light panels above them, or a long
 * chain would pass from thread to thread at every link. */
static void assign_panels(brt_cpu_plan *plan, const brt_panel_node *tree, const subtree *subtrees) {
    double grain = fmax(plan->factor_ns / SUBTREE_TASKS, SHORTEST_SUBTREE_NS);
    enum { CLOSED, SUBTREES, CHAIN } open = CLOSED;
    double load = 0;
    for (int32_t p = 0; p < plan->panel_count; p++) {
        int32_t start = p;
        if (subtrees[p].weight > grain) {
            bool light = tree[p].factor_ns < SHORTEST_TASK_NS;
            plan->task_count += !(light && open == CHAIN);
            open = light ? CHAIN : CLOSED;
            load = 0;
        } else if (tree[p].parent < 0 || subtrees[tree[p].parent].weight > grain) {
            start = subtrees[p].start;
            load += subtrees[p].weight;
            if (open == CLOSED || load > (open == CHAIN ? SHORTEST_TASK_NS : grain)) {
                plan->task_count++;
                open = SUBTREES;
                load = subtrees[p].weight;
            }
        } else {
            continue;
        }
        for (int32_t member = start; member <= p; member++) {
            plan->panels[member].task = plan->task_count - 1;
        }
    }
}

static int compare_ranks(const void *left, const void *right) {
    const ranked_task *a = left;
    const ranked_task *b = right;
    if (a->waits != b->waits) {
        return a->waits - b->waits;
    }
    if (a->path_ns != b->path_ns) {
        return a->path_ns > b->path_ns ? -1 : 1;
    }
    return a->task - b->task;
}

/* First the tasks that wait for none, then the others; in both, the longest path first. */
static void order_tasks(brt_cpu_plan *plan, const brt_panel_node *tree, ranked_task *ranks) {
    plan->tasks[plan->task_count].panel = plan->panel_count;
    for (int32_t t = plan->task_count - 1, p = plan->panel_count - 1; t >= 0; t--) {
        double own_ns = 0;
        double later_ns = 0;
        for (; p >= 0 && plan->panels[p].task == t; p--) {
            own_ns += tree[p].factor_ns;
            if (tree[p].parent >= plan->tasks[t + 1].panel) {
                ranked_task *above = &ranks[plan->panels[tree[p].parent].task];
                above->waits = true;
                later_ns = above->path_ns > later_ns ? above->path_ns : later_ns;
            }
        }
        plan->tasks[t].panel = p + 1;
        ranks[t] = (ranked_task){.task = t, .path_ns = own_ns + later_ns};
    }
    qsort(ranks, (size_t)plan->task_count, sizeof *ranks, compare_ranks);
    for (int32_t i = 0; i < plan->task_count; i++) {
        plan->sequence[i] = ranks[i].task;
    }
}

bool brt_cpu_form_tasks(brt_cpu_plan *plan, const brt_panel_node *tree) {
    subtree *subtrees = BRT_NEW(subtree, plan->panel_count);
    if (!subtrees) {
        return false;
    }
    weigh_subtrees(plan, tree, subtrees);
    assign_panels(plan, tree, subtrees);
    brt_free(subtrees);

    plan->tasks = BRT_NEW_ZEROED(brt_task, plan->task_count + INT64_C(1));
    plan->sequence = BRT_NEW(int32_t, plan->task_count);
    ranked_task *ranks = BRT_NEW(ranked_task, plan->task_count);
    bool done = plan->tasks && plan->sequence && ranks;
    if (done) {
        order_tasks(plan, tree, ranks);
    }
    brt_free(ranks);
    return done;
}
