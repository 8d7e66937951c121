/* The table of cones, and the order of their projections. */
#include "conic/solver.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

/* One thread projects a second-order cone of at most so many rows. */
enum { SMALL_ROWS = 64 };

/* One team searches a box of at most so many rows. A larger one first takes so many steps on all
 * teams, which from the last iteration's t nearly always suffice. */
enum { SMALL_BOX = 8192, SHARED_BOX_STEPS = 6 };

/* A bound of this size is none. */
#define NO_BOUND 1e15

/* With no table, it only counts. */
typedef struct {
    cone_block *blocks;
    int next[BRT_BLOCK_RUNS];
    int row;
} table_builder;

static void add_cone(table_builder *table, brt_block_run run, cone_block cone) {
    const int chunk_rows = run >= BRT_SECOND_ORDER_CHUNKS ? SEGMENT : INT32_MAX;
    const int end = table->row + cone.rows;
    cone.first_chunk = table->next[run];
    cone.chunks = (int)brt_divide_up(cone.rows, chunk_rows);
    for (; table->row < end; table->row += cone.rows, table->next[run]++) {
        cone.first = table->row;
        cone.rows = (int)brt_min(chunk_rows, end - table->row);
        if (table->blocks) {
            table->blocks[table->next[run]] = cone;
        }
    }
}

static void add_cones(table_builder *table, const berth_conic_cone *cone) {
    for (int32_t i = 0; i < cone->qsize; i++) {
        add_cone(table, cone->q[i] <= SMALL_ROWS ? BRT_SMALL_CONES : BRT_SECOND_ORDER_CHUNKS,
                 (cone_block){.rows = cone->q[i], .kind = CONE_SECOND_ORDER});
    }
    for (int32_t i = 0; i < cone->ssize; i++) {
        const int order = cone->s[i];
        add_cone(table, order <= SMALL_ORDER ? BRT_SMALL_PSD : BRT_PSD_CHUNKS,
                 (cone_block){.rows = (int)(order * (order + INT64_C(1)) / 2),
                              .kind = CONE_PSD,
                              .order = order});
    }
    for (int32_t i = 0; i < cone->ep + cone->ed; i++) {
        add_cone(table, BRT_SMALL_CONES,
                 (cone_block){.rows = 3, .kind = i < cone->ep ? CONE_EXP : CONE_DUAL_EXP});
    }
    for (int32_t i = 0; i < cone->psize; i++) {
        add_cone(table, BRT_SMALL_CONES,
                 (cone_block){.rows = 3,
                              .kind = cone->p[i] < 0 ? CONE_DUAL_POWER : CONE_POWER,
                              .exponent = fabs(cone->p[i])});
    }
}

berth_status brt_tabulate_cones(berth_conic *solver, const berth_conic_cone *cone,
                                berth_error *error) {
    conic_numbers *shape = &solver->shape;
    brt_cones *cones = &solver->cones;
    shape->zero_end = shape->n + cone->z;
    shape->linear_end = shape->zero_end + cone->l + (cone->bsize == 1); /* t ≥ 0 alone */
    shape->box_end = shape->zero_end + cone->l + cone->bsize;

    table_builder table = {.row = shape->box_end};
    add_cones(&table, cone);
    for (int run = 0; run < BRT_BLOCK_RUNS; run++) {
        cones->starts[run + 1] = cones->starts[run] + table.next[run];
        table.next[run] = cones->starts[run];
    }
    cones->blocks = table.blocks = BRT_NEW(cone_block, cones->starts[BRT_BLOCK_RUNS]);
    cones->bounds = BRT_NEW_ZEROED(double, 2 * (int64_t)cone->bsize);
    if (!cones->blocks || !cones->bounds) {
        return brt_no_memory(error, "the cones");
    }
    table.row = shape->box_end;
    add_cones(&table, cone);
    for (int64_t i = 0; i < cone->bsize - 1; i++) {
        cones->bounds[2 * i] = cone->bl[i] <= -NO_BOUND ? -INFINITY : cone->bl[i];
        cones->bounds[2 * i + 1] = cone->bu[i] >= NO_BOUND ? INFINITY : cone->bu[i];
        cones->farthest = fmax(cones->farthest, fmax(cone->bl[i], -cone->bu[i]));
    }
    for (int64_t i = 0; i < 2 * (int64_t)cone->bsize; i++) {
        const double size = fabs(cones->bounds[i]);
        cones->largest_bound =
            size > cones->largest_bound && isfinite(size) ? size : cones->largest_bound;
    }
    for (int32_t i = 0; i < cone->ssize; i++) {
        cones->largest_order = (int)brt_max(cones->largest_order, cone->s[i]);
    }
    return BERTH_OK;
}

static void project_box_cone(berth_conic *solver) {
    const conic_numbers rows =
        brt_over_items(solver, solver->shape.linear_end + 1, solver->shape.box_end);
    for (int step = 0; rows.end - rows.first > SMALL_BOX && step < SHARED_BOX_STEPS; step++) {
        brt_conic_run(solver, CONIC_sum_box, rows);
        brt_conic_run_tasks(solver, CONIC_step_box, rows, 1);
    }
    brt_conic_run_tasks(solver, CONIC_finish_box, rows, 1);
    brt_conic_run(solver, CONIC_project_box, rows);
}

static conic_numbers over_run(const berth_conic *solver, brt_block_run run) {
    return brt_over_blocks(solver, solver->cones.starts[run], solver->cones.starts[run + 1]);
}

void brt_project_cones(berth_conic *solver) {
    if (solver->shape.box_end > solver->shape.linear_end) {
        project_box_cone(solver);
    }
    /* No sum joins these tasks, so each thread of a team gets one cone. */
    conic_numbers small = over_run(solver, BRT_SMALL_CONES);
    small.span = THREADS;
    brt_conic_run_tasks(solver, CONIC_project_small, small, (int)brt_divide_up(small.end, THREADS));
    brt_conic_run(solver, CONIC_project_psd, over_run(solver, BRT_SMALL_PSD));
    brt_conic_run(solver, CONIC_sum_chunks, over_run(solver, BRT_SECOND_ORDER_CHUNKS));
    brt_conic_run(solver, CONIC_project_chunks, over_run(solver, BRT_SECOND_ORDER_CHUNKS));
}
