/* The pseudo-inverse of the symmetric K is Π F⁻¹ Π, where F is a factor with null pivots and Π
 * projects orthogonally on K's range.
 *
 * P = I - F⁻¹ K projects obliquely on the null space, so Π v is what is left of v by min ‖v - P z‖.
 * Conjugate gradients solve that: each direction is P Pᵀ v, made orthogonal to the earlier ones.
 * A small null space keeps them all, and is soon known whole. A large one keeps the first and the
 * last.
 *
 * L. V. Foster and T. A. Davis, "Algorithm 933: reliable calculation of numerical rank, null space
 * bases, pseudoinverse solutions, and basic solutions using SuiteSparseQR", ACM Trans. Math. Softw.
 * 40(1), 2013, 7:1-7:23. */
#include "sparse/solve/null_space.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>

enum { DIRECTION, GRADIENT, IMAGE, CORRECTION, VECTORS };
enum { MOST_STEPS = 30, MOST_REPAIRS = 8, SPARE_ITERATIONS = 100, MOST_ITERATIONS = 20000 };

/* A basis of so few vectors is cheapest to make from random ones. */
enum { FEW_VECTORS = 4 };

#define TARGET 1e-14

/* A direction that keeps less of its norm than this has lost digits, and is refined again. */
#define CANCELLATION 0.25

typedef struct {
    const brt_spmat *a;
    brt_operator inverse;
    brt_dense image;
    brt_dense correction;
} projector;

void brt_plan_null_space(const brt_spmat *a, int capacity, brt_arena *on_device, brt_arena *on_host,
                         brt_null_space *space) {
    space->capacity = capacity;
    space->count = 0;
    const int64_t n = a->form->n;
    BRT_DECLARE(on_device, BRT_SPACE, space->basis,
                brt_doubles(a->queue, capacity * (n - a->form->tall)));
    BRT_DECLARE(on_device, BRT_SPACE, space->vectors, brt_doubles(a->queue, VECTORS * n));
    BRT_DECLARE(on_device, BRT_SPACE, space->staging.on_device, brt_doubles(a->queue, capacity));
    BRT_DECLARE(on_host, BRT_SPACE, space->staging.on_host, brt_doubles(a->queue, capacity));
    BRT_DECLARE(on_host, BRT_SPACE, space->products, capacity);
}

static brt_dense upper(const brt_spmat *a, brt_dense v) {
    return brt_rows_of(v, 0, a->form->tall);
}

static brt_dense lower(const brt_spmat *a, brt_dense v) {
    return brt_rows_of(v, a->form->tall, a->form->n - a->form->tall);
}

static void scale(brt_queue *queue, double factor, brt_dense v) {
    brt_axpby(queue, 0, v, factor, v);
}

/* v = P v or Pᵀ v. The factor's errors make P inexact, and repeating it refines them away. */
static void apply_projector(const projector *p, brt_op op, brt_dense v) {
    brt_queue *queue = p->a->queue;
    const double size = brt_largest(queue, lower(p->a, v));
    double before = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        if (op == BRT_PLAIN) {
            brt_multiply(p->a, BRT_PLAIN, v, p->image);
            brt_apply(p->inverse, BRT_PLAIN, p->image, p->correction);
        } else {
            brt_apply(p->inverse, BRT_PLAIN, v, p->image);
            brt_multiply(p->a, BRT_PLAIN, p->image, p->correction);
        }
        brt_axpby(queue, -1, p->correction, 1, v);
        const double change = brt_largest(queue, lower(p->a, p->correction));
        const double rate = step ? change / before : 1;
        if (!(change * rate > DBL_EPSILON * size) || (step > 1 && rate > 0.5)) {
            return;
        }
        before = change;
    }
}

bool brt_confirm_null_space(const brt_spmat *a, const brt_inverse *inverse,
                            const brt_check_work *work, double tolerance) {
    const brt_dense v = work->error;
    const brt_dense scaled = brt_vector(inverse->work, v.rows);
    brt_run(a->queue, (brt_call){OPERATION_randomise, .to = v});
    scale(a->queue, 0, upper(a, v));
    double before = INFINITY;
    for (int step = 0; step < MOST_STEPS; step++) {
        brt_apply(inverse->right, BRT_PLAIN, v, scaled);
        brt_multiply(a, BRT_PLAIN, scaled, work->image);
        brt_apply(inverse->left, BRT_PLAIN, work->image, scaled);
        const double share = brt_norm(a->queue, upper(a, scaled)) / brt_norm(a->queue, v);
        if (share <= tolerance || (step > 1 && !(share < before / 2))) {
            return share <= tolerance;
        }
        before = share;
        scale(a->queue, 0, lower(a, scaled));
        brt_apply(inverse->factor, BRT_PLAIN, scaled, scaled);
        brt_axpby(a->queue, -1, lower(a, scaled), 1, lower(a, v));
    }
    return false;
}

/* Returns the norm that is left. */
static double orthogonalise(const brt_null_space *space, brt_queue *queue, brt_dense v) {
    const brt_dense basis = brt_block_at(space->basis, 0, v.rows, space->count, 1);
    for (int pass = 0; pass < 2 && space->count > 0; pass++) {
        brt_gram_schmidt(queue, basis, v, space->products, space->staging);
    }
    return brt_norm(queue, v);
}

/* Makes a null vector, which P gave for a unit one, the basis's last. One that the basis already
 * spans gives way to a random one. It is refined after it is made orthogonal, or the errors of the
 * earlier ones would grow in it. */
static bool extend_basis(brt_null_space *space, const projector *p, brt_dense direction) {
    brt_queue *queue = p->a->queue;
    const brt_dense z = lower(p->a, direction);
    for (int repairs = 0; repairs < MOST_REPAIRS; repairs++) {
        const double before = fmax(brt_norm(queue, z), 1);
        const double after = orthogonalise(space, queue, z);
        const bool is_refined = repairs > 0 || space->count == 0;
        if (is_refined && after > CANCELLATION * before && isnormal(after)) {
            space->count -= space->count == space->capacity;
            brt_axpby(queue, 1 / after, z, 0,
                      brt_block_at(space->basis, space->count++ * z.rows, z.rows, 1, 1));
            return true;
        }
        if (isnormal(after)) {
            scale(queue, 1 / after, z);
        } else {
            brt_run(queue,
                    (brt_call){OPERATION_randomise, .to = z, .with.terms = space->count + repairs});
        }
        scale(queue, 0, upper(p->a, direction));
        apply_projector(p, BRT_PLAIN, direction);
    }
    return false;
}

static void start_from(const brt_spmat *a, double factor, brt_dense v, brt_dense whole) {
    scale(a->queue, 0, upper(a, whole));
    brt_axpby(a->queue, factor, v, 0, lower(a, whole));
}

/* ‖Pᵀ v‖ bounds v's part in the null space. Once rounding errors make up Pᵀ v, its norm squared no
 * longer equals vᵀ P Pᵀ v, and only a whole basis can do better. */
brt_projection brt_project_out(brt_null_space *space, const brt_spmat *a, brt_operator inverse,
                               const brt_progress *progress, brt_dense vector,
                               bool is_right_hand_side) {
    brt_queue *queue = a->queue;
    brt_dense work[VECTORS];
    for (int k = 0; k < VECTORS; k++) {
        work[k] = brt_block_at(space->vectors, k * vector.rows, vector.rows, 1, 1);
    }
    const projector p = {a, inverse, work[IMAGE], work[CORRECTION]};
    const brt_dense v = lower(a, vector);
    const brt_dense gradient = lower(a, work[GRADIENT]);
    const double first_norm = brt_norm(queue, v);
    const int64_t limit = brt_min(10 * space->dimension + SPARE_ITERATIONS, MOST_ITERATIONS);
    const bool may_be_whole = space->capacity == space->dimension;
    brt_projection result = {1, 0, 0};
    if (!isnormal(first_norm)) {
        return result;
    }
    if (space->dimension == v.rows) {
        scale(queue, 0, v);
        return result;
    }
    for (bool grows = space->dimension <= FEW_VECTORS; grows && space->count < space->dimension;) {
        scale(queue, 0, work[DIRECTION]);
        grows = extend_basis(space, &p, work[DIRECTION]);
    }
    space->count -= space->count == space->capacity && !may_be_whole;
    for (double norm = orthogonalise(space, queue, v);; result.iterations++) {
        result.kept = norm / first_norm;
        result.doubt = 0;
        const bool is_whole = space->count == space->dimension;
        if ((is_whole && !(is_right_hand_side && result.kept < CANCELLATION)) || !isnormal(norm)) {
            return result;
        }
        start_from(a, 1 / norm, v, work[GRADIENT]);
        apply_projector(&p, BRT_TRANSPOSE, work[GRADIENT]);
        const double bound = brt_norm(queue, gradient);
        result.doubt = is_whole ? 0 : bound * (is_right_hand_side ? result.kept : 1);
        bool goes_on = result.doubt > TARGET && isfinite(bound) && result.iterations < limit &&
                       !brt_report(progress, "solve", 0, &queue->failure);
        if (goes_on) {
            start_from(a, 1 / bound, gradient, work[DIRECTION]);
            apply_projector(&p, BRT_PLAIN, work[DIRECTION]);
            const double slope = brt_dot(queue, lower(a, work[DIRECTION]), v) / norm;
            goes_on = (may_be_whole || fabs(slope - bound) < bound / 2) &&
                      extend_basis(space, &p, work[DIRECTION]);
        }
        if (!goes_on) {
            brt_axpby(queue, is_right_hand_side ? -norm : 0, gradient, 1, v);
            return result;
        }
        norm = orthogonalise(space, queue, v);
    }
}
