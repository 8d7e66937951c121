/* Symmetric equilibration of [P Aᵀ c; A 0 b; cᵀ bᵀ 0] by diag(E, D, σ). Each pass divides a row's
 * scaling by the root of its norm. The passes are in the infinity norm, but for a last one in the
 * root mean square. A cone's rows share one scaling, which keeps the cone, except the box's, whose
 * bounds follow.
 *
 * D. Ruiz, "A scaling algorithm to equilibrate both rows and columns norms in matrices", report
 * RAL-TR-2001-034, Rutherford Appleton Laboratory, 2001. */
#include "conic/solver.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/progress.h"

#include <math.h>

enum { MOST_PASSES = 25, PARTS = 256, ROW_WORK = 4 /* in entries */ };

/* The passes end once no norm is further than this factor from 1. */
#define CLOSE_ENOUGH 1.05

/* One pass counts a norm as no further than this factor from 1. */
#define LARGEST_NORM 1e4

/* Of the scaled b and c. A solution that is large beside τ converges slowly, and a small one does
 * not. */
#define LARGEST_COST 0.1

typedef struct {
    berth_conic *solver;
    brt_kkt *kkt;
    const brt_csr *rows; /* K's, whole. From its diagonal on, a row is a column of `kkt` */
    double *magnitudes;  /* of what is left of the diagonal, in the rows' order */
    double *norms;       /* the solver's sizes, once the passes are over */
    double sigma;
    bool is_last;
    int32_t starts[PARTS + 1];
    double found[PARTS][2]; /* maxima of each part */
} equilibration;

typedef void part_function(equilibration *e, int32_t first, int32_t end, double *found);

typedef struct {
    equilibration *e;
    part_function *function;
} pass;

static double larger(double a, double b) {
    return a > b ? a : b;
}

static void run_parts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const pass *p = context;
    for (int64_t part = first; part < end; part++) {
        p->function(p->e, p->e->starts[part], p->e->starts[part + 1], p->e->found[part]);
    }
}

/* The passes are few and unlike, so none takes a throttle from the last. */
static void share_out(const equilibration *e, int64_t tasks, int64_t items, brt_loop_body *body,
                      void *context) {
    brt_throttle throttle = {.threads = e->solver->extension.threads};
    berth_private_share_out(&throttle, tasks, items, body, context);
}

/* Leaves the maxima of all parts with the first. */
static void pass_over(equilibration *e, part_function *function) {
    share_out(e, PARTS, e->rows->entries, run_parts, &(pass){e, function});
    for (int part = 1; part < PARTS; part++) {
        e->found[0][0] = larger(e->found[0][0], e->found[part][0]);
        e->found[0][1] = larger(e->found[0][1], e->found[part][1]);
    }
}

static void divide_rows(equilibration *e) {
    const int32_t *rowptr = e->rows->rowptr;
    const int64_t work = e->rows->entries + (int64_t)ROW_WORK * e->rows->n;
    for (int32_t part = 1, row = 0; part <= PARTS; part++) {
        while (rowptr[row] + (int64_t)ROW_WORK * row < work * part / PARTS) {
            row++;
        }
        e->starts[part] = row;
    }
}

/* Row i's entries left of the diagonal. */
typedef struct {
    const int32_t *columns;
    double *magnitudes;
    int32_t count;
} left_part;

static left_part left_of(const equilibration *e, int32_t i) {
    const int32_t *rowptr = e->rows->rowptr;
    const int32_t before = rowptr[i] - e->kkt->starts[i];
    return (left_part){e->rows->columns + rowptr[i], e->magnitudes + before,
                       rowptr[i + 1] - e->kkt->starts[i + 1] - before};
}

/* Finds A's largest entry, and h's. */
static void take_magnitudes(equilibration *e, int32_t first, int32_t end, double *found) {
    double largest[2] = {0, 0};
    for (int32_t i = first; i < end; i++) {
        e->solver->scaling[i] = 1;
        largest[1] = larger(largest[1], fabs(e->solver->given[i]));
        const left_part left = left_of(e, i);
        for (int32_t k = 0; k < left.count; k++) {
            const int32_t index = brt_value_index(e->rows, e->rows->rowptr[i] + k);
            left.magnitudes[k] = fabs(e->kkt->values[index]);
            largest[0] = larger(largest[0], i < e->solver->shape.n ? 0 : left.magnitudes[k]);
        }
    }
    found[0] = largest[0];
    found[1] = largest[1];
}

/* Two running maxima, since one would make a long row wait on each comparison. */
static inline double largest_scaled(const double *values, const int32_t *columns, int32_t count,
                                    const double *scaling) {
    double even = count % 2 ? fabs(values[count - 1]) * scaling[columns[count - 1]] : 0;
    double odd = 0;
    for (int32_t k = 1; k < count; k += 2) {
        even = larger(even, fabs(values[k - 1]) * scaling[columns[k - 1]]);
        odd = larger(odd, fabs(values[k]) * scaling[columns[k]]);
    }
    return larger(even, odd);
}

static void find_largest(equilibration *e, int32_t first, int32_t end, double *found) {
    (void)found;
    const double *scaling = e->solver->scaling;
    const brt_kkt *kkt = e->kkt;
    for (int32_t i = first; i < end; i++) {
        const left_part left = left_of(e, i);
        const int32_t at = kkt->starts[i];
        const double norm = larger(
            largest_scaled(left.magnitudes, left.columns, left.count, scaling),
            largest_scaled(kkt->values + at, kkt->rows + at, kkt->starts[i + 1] - at, scaling));
        e->norms[i] = larger(norm, fabs(e->solver->given[i]) * e->sigma) * scaling[i];
    }
}

typedef struct {
    double sum;
    int32_t count; /* of those that are not zero */
} squares;

static void add_square(squares *to, double entry) {
    to->sum += entry * entry;
    to->count += entry != 0;
}

static void find_means(equilibration *e, int32_t first, int32_t end, double *found) {
    (void)found;
    const double *scaling = e->solver->scaling;
    const brt_kkt *kkt = e->kkt;
    for (int32_t i = first; i < end; i++) {
        const left_part left = left_of(e, i);
        squares row = {0};
        add_square(&row, e->solver->given[i] * e->sigma * scaling[i]);
        for (int32_t k = 0; k < left.count; k++) {
            add_square(&row, left.magnitudes[k] * scaling[left.columns[k]] * scaling[i]);
        }
        for (int32_t at = kkt->starts[i]; at < kkt->starts[i + 1]; at++) {
            add_square(&row, kkt->values[at] * scaling[kkt->rows[at]] * scaling[i]);
        }
        e->norms[i] = row.count ? sqrt(row.sum / row.count) : 0;
    }
}

/* Each cone takes the largest of its rows' norms, or in the last pass their mean. */
static void share_norms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const equilibration *e = context;
    const cone_block *blocks = e->solver->cones.blocks;
    for (int64_t index = first; index < end; index++) {
        if (blocks[index].first_chunk != index) {
            continue;
        }
        const cone_block *last = &blocks[index + blocks[index].chunks - 1];
        const int rows = last->first + last->rows - blocks[index].first;
        double *norms = e->norms + blocks[index].first;
        double norm = 0;
        for (int i = 0; i < rows; i++) {
            norm = e->is_last ? norm + norms[i] / rows : larger(norm, norms[i]);
        }
        for (int i = 0; i < rows; i++) {
            norms[i] = norm;
        }
    }
}

static double limited(double norm) {
    return norm == 0 ? 1 : norm < LARGEST_NORM ? larger(norm, 1 / LARGEST_NORM) : LARGEST_NORM;
}

/* Finds how far the norms were from 1, and the largest entry of h under the new scaling. */
static void apply_norms(equilibration *e, int32_t first, int32_t end, double *found) {
    double *restrict scaling = e->solver->scaling;
    const double *given = e->solver->given;
    const double *norms = e->norms;
    double least = 1;
    double most = 1;
    double cost = 0;
    for (int32_t i = first; i < end; i++) {
        const double norm = limited(norms[i]);
        scaling[i] /= sqrt(norm);
        least = least < norm ? least : norm;
        most = larger(most, norm);
        cost = larger(cost, fabs(given[i]) * scaling[i]);
    }
    found[0] = larger(most, 1 / least);
    found[1] = cost;
}

static berth_status find_scaling(equilibration *e, berth_error *error) {
    const berth_conic *solver = e->solver;
    const brt_progress progress = {solver->settings.progress, solver->settings.progress_context};
    const int blocks = solver->cones.starts[BRT_BLOCK_RUNS];
    berth_status status = BERTH_OK;
    e->sigma = 1;
    for (int done = 0; done <= MOST_PASSES && !status; done++) {
        e->is_last = done == MOST_PASSES;
        const double border = e->sigma * e->found[0][1];
        pass_over(e, e->is_last ? find_means : find_largest);
        share_out(e, blocks, solver->shape.size - solver->shape.box_end, share_norms, e);
        pass_over(e, apply_norms);
        e->sigma /= sqrt(limited(border));
        done = e->found[0][0] <= CLOSE_ENOUGH ? (int)brt_max(done, MOST_PASSES - 1) : done;
        status = brt_report(&progress, "equilibrate", (double)done / MOST_PASSES, error);
    }
    return status;
}

/* Of A alone, since b and c keep the passes from enlarging a row or column of small entries. */
static void find_sizes(equilibration *e, int32_t first, int32_t end, double *found) {
    (void)found;
    const double *scaling = e->solver->scaling;
    const brt_kkt *kkt = e->kkt;
    const int32_t n = e->solver->shape.n;
    for (int32_t i = first; i < end; i++) {
        const left_part left = left_of(e, i);
        double size =
            i < n ? 0 : largest_scaled(left.magnitudes, left.columns, left.count, scaling);
        for (int32_t at = kkt->starts[i + 1] - 1; i < n && kkt->rows[at] >= n; at--) {
            size = larger(size, fabs(kkt->values[at]) * scaling[kkt->rows[at]]);
        }
        e->norms[i] = size * scaling[i];
    }
}

/* K's columns are shared out as its rows are. */
static void scale_columns(equilibration *e, int32_t first, int32_t end, double *found) {
    (void)found;
    berth_conic *solver = e->solver;
    const brt_kkt *kkt = e->kkt;
    for (int32_t j = first; j < end; j++) {
        for (int32_t at = kkt->starts[j]; at < kkt->starts[j + 1]; at++) {
            kkt->values[at] = kkt->values[at] * solver->scaling[j] * solver->scaling[kkt->rows[at]];
        }
        double *diagonal = &kkt->values[kkt->starts[j]];
        if (j < solver->shape.n) {
            solver->diagonal[j] = *diagonal;
        }
        *diagonal += (j < solver->shape.n ? 1 : -1) * brt_first_metric(solver, j);
    }
}

berth_status brt_scale_problem(berth_conic *solver, brt_kkt *kkt, berth_error *error) {
    const brt_csr *rows = &solver->extension.form->rows;
    equilibration e = {.solver = solver,
                       .kkt = kkt,
                       .rows = rows,
                       .magnitudes = BRT_NEW(double, rows->entries - kkt->starts[rows->n]),
                       .norms = solver->sizes};
    berth_status status = e.magnitudes ? BERTH_OK : brt_no_memory(error, "the equilibration");
    if (!status) {
        divide_rows(&e);
        pass_over(&e, take_magnitudes);
        solver->largest_a = e.found[0][0];
        status = solver->settings.normalize ? find_scaling(&e, error) : BERTH_OK;
    }
    if (!status) {
        e.is_last = false;
        pass_over(&e, find_sizes);
        share_out(&e, solver->cones.starts[BRT_BLOCK_RUNS],
                  solver->shape.size - solver->shape.box_end, share_norms, &e);
        pass_over(&e, scale_columns);
        const double *box = solver->scaling + solver->shape.linear_end;
        for (int64_t i = 1; i < solver->shape.box_end - solver->shape.linear_end; i++) {
            solver->cones.bounds[2 * i - 2] *= box[i] / box[0];
            solver->cones.bounds[2 * i - 1] *= box[i] / box[0];
        }
    }
    brt_free(e.magnitudes);
    return status;
}

/* Copies with a sign, and gives the largest magnitude. */
static double take_signed(double *to, const double *from, int count, double sign) {
    double largest = 0;
    for (int i = 0; i < count; i++) {
        to[i] = sign * from[i];
        largest = larger(largest, fabs(from[i]));
    }
    return largest;
}

void brt_take_costs(berth_conic *solver, const double *b, const double *c) {
    const int n = solver->shape.n;
    if (b) {
        solver->largest_b = take_signed(solver->given + n, b, solver->shape.size - n, -1);
    }
    if (c) {
        solver->largest_c = take_signed(solver->given, c, n, 1);
    }
    solver->has_h = solver->has_g = false;
}

/* σ follows each new b and c, since neither K nor the factor depends on it. */
berth_status brt_load_costs(berth_conic *solver, berth_error *error) {
    const int size = solver->shape.size;
    solver->scaled_b = solver->scaled_c = 0;
    for (int i = 0; i < size; i++) {
        double *most = i < solver->shape.n ? &solver->scaled_c : &solver->scaled_b;
        *most = larger(*most, fabs(solver->given[i]) * solver->scaling[i]);
    }
    const double largest = larger(solver->scaled_b, solver->scaled_c);
    solver->sigma = solver->settings.normalize && largest > 1e-100 ? LARGEST_COST / largest : 1;
    const berth_status status = brt_put_items(solver, VECTOR_H, 0, size, solver->given, error);
    conic_numbers with = brt_over_items(solver, 0, size);
    with.a = solver->sigma;
    brt_conic_run(solver, CONIC_scale_costs, with);
    return status;
}
