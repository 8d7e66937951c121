/* Berth behind the interface of HSL's MA97, for an unpatched Ipopt. It holds none of HSL's code.
 *
 * Ipopt measures and refines each solution itself, so solves start unrefined. When it raises the
 * pivot threshold, they are judged from then on, with that threshold. */
#include "ma97.h"

#include <berth/sparse.h>

#include <stdbool.h>
#include <stdlib.h>

/* Of a usual run, for the choice of ordering and device. */
enum { FACTORISATIONS = 40, SOLVES = 160 };

typedef struct {
    int n;
    double first_threshold;
    double threshold;
    berth_solver *solver; /* NULL until there are values */
} handle;

void ma97_default_control_d(ma97_control *control) {
    *control = (ma97_control){0};
}

void ma97_free_akeep_d(void **keep) {
    handle *own = *keep;
    if (own) {
        berth_solver_free(own->solver);
        free(own);
    }
    *keep = NULL;
}

void ma97_finalise_d(void **keep, void **factor) {
    (void)factor;
    ma97_free_akeep_d(keep);
}

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are MA97's. */
void ma97_analyse_d(int check, int n, const int *starts, const int *rows, double *values,
                    void **keep, const ma97_control *control, ma97_info *info, int *order) {
    (void)check, (void)starts, (void)rows, (void)values, (void)order;
    ma97_free_akeep_d(keep);
    handle *own = *keep = malloc(sizeof *own);
    if (own) {
        *own = (handle){n, control->u, control->u, NULL};
    }
    *info = (ma97_info){.flag = own ? 0 : MA97_FAILED, .ordering = 1};
}

static berth_status analyse(handle *own, const int *starts, const int *rows, const double *values,
                            double threshold) {
    const berth_matrix matrix = {.rows = own->n,
                                 .cols = own->n,
                                 .layout = BERTH_CSC,
                                 .kind = BERTH_SYMMETRIC,
                                 .triangle = BERTH_LOWER,
                                 .base = 1,
                                 .starts = starts,
                                 .indices = rows,
                                 .values = values};
    const bool is_raised = threshold > own->first_threshold;
    const berth_options options = {.size = sizeof options,
                                   .expected_factorisations = FACTORISATIONS,
                                   .expected_solves = SOLVES,
                                   .pivoting =
                                       is_raised ? BERTH_PIVOTING_ALWAYS : BERTH_PIVOTING_AUTO,
                                   .refinement_steps = is_raised ? 0 : -1,
                                   .pivot_threshold = threshold};
    own->threshold = threshold;
    berth_solver_free(own->solver);
    return berth_analyse(&matrix, &options, &own->solver, NULL);
}

/* Ipopt answers a singular matrix by regularising it, which also suits one that has no factor. */
static int flag_of(berth_status status) {
    return !status ? 0
           : status == BERTH_SINGULAR || status == BERTH_INACCURATE || status == BERTH_FAILED_PIVOT
               ? MA97_SINGULAR
               : MA97_FAILED;
}

void ma97_factor_d(int type, const int *starts, const int *rows, const double *values, void **keep,
                   void **factor, const ma97_control *control, ma97_info *info, double *scale) {
    (void)type, (void)factor, (void)scale;
    handle *own = *keep;
    int64_t inertia[3] = {0};
    berth_statistics statistics = {.size = sizeof statistics};
    berth_status status = own->solver && control->u <= own->threshold
                              ? BERTH_OK
                              : analyse(own, starts, rows, values, control->u);
    status = status ? status : berth_factor(own->solver, values, NULL);
    status = status ? status : berth_inertia(own->solver, 0, inertia, NULL);
    status = status ? status : berth_read_statistics(own->solver, &statistics, NULL);
    *info = (ma97_info){.flag = inertia[2] > 0 ? MA97_SINGULAR : flag_of(status),
                        .matrix_rank = own->n - (int)inertia[2],
                        .num_delay = (int)statistics.delayed_pivots,
                        .num_factor = (long)statistics.factor_entries,
                        .num_flops = (long)statistics.flops,
                        .num_neg = (int)inertia[1],
                        .ordering = 1};
}
/* NOLINTEND(readability-non-const-parameter) */

/* An answer that the judge refused is still the best to be had, and Ipopt will measure it. */
void ma97_solve_d(int job, int count, double *x, int leading, void **keep, void **factor,
                  const ma97_control *control, ma97_info *info) {
    (void)factor, (void)control;
    const handle *own = *keep;
    info->flag = job == 0 ? 0 : MA97_FAILED;
    for (double *own_x = x; !info->flag && own_x < x + (int64_t)count * leading; own_x += leading) {
        const int flag = flag_of(berth_solve(own->solver, own_x, own_x, 1, NULL));
        info->flag = flag < 0 ? flag : 0;
    }
}

void ma97_factor_solve_d(int type, const int *starts, const int *rows, const double *values,
                         int count, double *x, int leading, void **keep, void **factor,
                         const ma97_control *control, ma97_info *info, double *scale) {
    ma97_factor_d(type, starts, rows, values, keep, factor, control, info, scale);
    if (!info->flag) {
        ma97_solve_d(0, count, x, leading, keep, factor, control, info);
    }
}
