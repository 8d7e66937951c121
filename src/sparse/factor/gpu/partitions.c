/* Cutting the factor into partitions that fit an array, and where each panel and contribution block
 * lies.
 *
 * A partition is a run of sibling subtrees, or some strips of one front whose subtree is too large.
 * Such a front is cut, and it and its children hand their contribution blocks on through the host.
 *
 * J. K. Reid and J. A. Scott, "An out-of-core sparse Cholesky solver", ACM Trans. Math. Softw.
 * 36(2), 2009, article 9. */
#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"
#include "base/numbers.h"

enum { PANEL_ALIGNMENT = 16, PARTITION_ALIGNMENT = 32 };

typedef struct {
    int64_t panels;
    int64_t workspace; /* at least what any two neighbouring levels hold */
    int64_t index;
    bool is_cut;
    bool is_handed;
} subtree;

typedef struct {
    brt_gpu_plan *plan;
    front *fronts;
    subtree *subtrees;
} cutting;

brt_range brt_children_of(const brt_gpu_plan *plan, brt_range fronts) {
    const front *all = brt_table_items(plan, TABLE_FRONTS);
    const int32_t *children = plan->children.items;
    return (brt_range){all[fronts.first].first_child,
                       all[fronts.end - 1].first_child + children[fronts.end - 1]};
}

static int64_t strip_entries(const front *f, int strip) {
    return (int64_t)tile_rows(f, strip) * strip_rows(f, strip);
}

static int64_t panel_entries(const front *f) {
    const int last = tiles_in(f->pivots) - 1;
    return f->tiled ? tiled_index(f, last * TILE, last * TILE) - f->panel + strip_entries(f, last)
                    : small_column(f, f->pivots - 1) + f->pivots + f->below;
}

static void measure_subtrees(cutting *self) {
    brt_gpu_plan *plan = self->plan;
    for (int i = (int)plan->children.count - 1; i >= 0; i--) {
        const front *f = &self->fronts[i];
        const brt_range children = brt_children_of(plan, (brt_range){i, i + 1});
        subtree own = {.panels = panel_entries(f) + PANEL_ALIGNMENT};
        int64_t two_levels = brt_contribution_entries(f);
        for (int child = children.first; child < children.end; child++) {
            own.panels += self->subtrees[child].panels;
            own.workspace += self->subtrees[child].workspace;
            two_levels += brt_contribution_entries(&self->fronts[child]);
        }
        own.workspace = brt_max(own.workspace, two_levels);
        self->subtrees[i] = own;
        plan->least_partition = brt_max(plan->least_partition, (int64_t)TILE * strip_rows(f, 0));
    }
}

/* Partitions are listed from the roots down, and so a front's from its last strip. */
static void cut_front(cutting *self, int index) {
    front *f = &self->fronts[index];
    f->tiled = 1;
    f->gathered = 0;
    self->subtrees[index].is_cut = true;
    for (int to = tiles_in(f->pivots), from = to; to > 0; to = from) {
        int64_t entries = 0;
        while (from > 0 &&
               (entries += strip_entries(f, from - 1)) <= self->plan->partition_entries) {
            from--;
        }
        BRT_ADD(&self->plan->partitions, brt_partition, {index, index + 1}, .strips = {from, to});
    }
}

static void cut_siblings(cutting *self, brt_range siblings) {
    const int64_t most = self->plan->partition_entries;
    for (int first = siblings.first, end = first; first < siblings.end; first = end) {
        subtree run = {0};
        while (end < siblings.end && (run.panels += self->subtrees[end].panels) <= most &&
               (run.workspace += self->subtrees[end].workspace) <= WORKSPACE_PARTITIONS * most) {
            end++;
        }
        if (end > first) {
            BRT_ADD(&self->plan->partitions, brt_partition, .fronts = {first, end});
        } else {
            cut_front(self, end++);
        }
    }
}

static void cut_tree(cutting *self, brt_range roots) {
    brt_gpu_plan *plan = self->plan;
    plan->partition_entries = brt_max(plan->partition_entries, plan->least_partition);
    cut_siblings(self, roots);
    for (int i = 0; i < plan->children.count; i++) {
        if (self->subtrees[i].is_cut) {
            const brt_range children = brt_children_of(plan, (brt_range){i, i + 1});
            cut_siblings(self, children);
            for (int child = children.first; child < children.end; child++) {
                self->subtrees[child].is_handed = true;
            }
        }
    }
}

static int64_t place_panels(cutting *self, brt_range fronts, int64_t end) {
    for (; fronts.first < fronts.end; fronts = brt_children_of(self->plan, fronts)) {
        for (front *f = self->fronts + fronts.first; f < self->fronts + fronts.end; f++) {
            f->panel = f->tiled ? brt_round_up(end, PANEL_ALIGNMENT) : end;
            end = f->panel + panel_entries(f);
        }
    }
    return brt_round_up(end, PARTITION_ALIGNMENT);
}

static int64_t place_strips(front *f, brt_range strips, int64_t end) {
    f->panel = strips.first ? f->panel : end;
    for (int strip = strips.first; strip < strips.end; strip++) {
        end += strip_entries(f, strip);
    }
    return end;
}

static int64_t place_level(cutting *self, brt_range level, bool only_handed, int64_t start) {
    int64_t used = 0;
    for (int i = level.first; i < level.end; i++) {
        self->subtrees[i].index = start + used;
        used += only_handed && !self->subtrees[i].is_handed
                    ? 0
                    : brt_contribution_entries(&self->fronts[i]);
    }
    return used;
}

/* A contribution block lives for one level, so the levels take the workspace's two ends in turn. */
static int64_t place_updates(cutting *self, brt_range top, bool only_handed) {
    const brt_gpu_plan *plan = self->plan;
    int64_t workspace = 0;
    int64_t above = 0;
    for (brt_range level = top; level.first < level.end; level = brt_children_of(plan, level)) {
        const int64_t used = place_level(self, level, only_handed, 0);
        workspace = brt_max(workspace, above + used);
        above = used;
    }
    bool is_odd = false;
    for (brt_range level = top; level.first < level.end; level = brt_children_of(plan, level)) {
        const int64_t start = is_odd ? workspace - place_level(self, level, only_handed, 0) : 0;
        for (int i = level.first; i < level.end; i++) {
            front *f = &self->fronts[i];
            const subtree *own = &self->subtrees[i];
            f->contribution = only_handed && !own->is_cut ? f->contribution : start + own->index;
            f->handed = only_handed && !own->is_handed ? f->handed : start + own->index;
        }
        is_odd = !is_odd;
    }
    return workspace;
}

static void place_partitions(cutting *self) {
    brt_gpu_plan *plan = self->plan;
    brt_partition *partitions = plan->partitions.items;
    for (int64_t low = 0, high = plan->partitions.count - 1; low < high; low++, high--) {
        const brt_partition swapped = partitions[low];
        partitions[low] = partitions[high];
        partitions[high] = swapped;
    }
    int64_t end = 2 * plan->tables[TABLE_SIMPLICIAL_ROWS].count;
    for (brt_partition *partition = partitions; partition < partitions + plan->partitions.count;
         partition++) {
        if (partition->strips.end) {
            end = place_strips(&self->fronts[partition->fronts.first], partition->strips, end);
        } else {
            end = place_panels(self, partition->fronts, end);
            plan->workspace_entries =
                brt_max(plan->workspace_entries, place_updates(self, partition->fronts, false));
        }
        partition->panels = (window){plan->factor_entries, end - plan->factor_entries};
        plan->factor_entries = end;
    }
}

bool brt_plan_partitions(brt_gpu_plan *plan) {
    cutting self = {plan, brt_table_items(plan, TABLE_FRONTS),
                    BRT_NEW_ZEROED(subtree, plan->children.count)};
    if (!self.subtrees) {
        return false;
    }
    const int *levels = plan->levels.items;
    const brt_range roots = {0, plan->children.count ? levels[1] : 0};
    measure_subtrees(&self);
    if (plan->partition_entries) {
        cut_tree(&self, roots);
    }
    BRT_ADD(&plan->partitions, brt_partition,
            .fronts = {0, plan->partition_entries ? 0 : roots.end});
    place_partitions(&self);
    plan->handed_entries = plan->partition_entries ? place_updates(&self, roots, true) : 0;
    brt_free(self.subtrees);
    return !plan->partitions.lacked_memory;
}
