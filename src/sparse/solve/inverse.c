/* Applying the inverse, and checking it.
 *
 * A step of refinement multiplies the error by I - F⁻¹M. If that makes a random error vanish, its
 * eigenvalues are very likely all below one. No matrix between F and M is then singular, so the two
 * have one inertia. If A is singular, the error turns into a null vector instead. */
#include "sparse/solve/inverse.h"

/* The check passes if so many steps, each of which at least halves the error, leave this much. */
enum { CHECK_STEPS = 12 };
#define CHECK_TARGET 1e-6

/* A null vector has a componentwise backward error of at most this, after so many steps. */
enum { NULL_VECTOR_STEPS = 5 };
#define NULL_VECTOR_ERROR 1e-13

static brt_dense work_like(const brt_inverse *inverse, brt_dense block) {
    return brt_block_at(inverse->work, 0, block.rows, block.cols, block.batch);
}

static void apply(const void *self, brt_op op, brt_dense from, brt_dense to) {
    const brt_inverse *inverse = self;
    const brt_dense y = work_like(inverse, from);
    brt_apply(inverse->left, op, from, y);
    brt_apply(inverse->factor, op, y, y);
    brt_apply(inverse->right, op, y, to);
}

brt_operator brt_inverse_operator(const brt_inverse *inverse) {
    return inverse->work ? (brt_operator){apply, inverse} : inverse->factor;
}

/* The error is kept in M's variables, in which all its parts count alike. */
static brt_dense in_callers_variables(const brt_inverse *inverse, brt_dense error) {
    if (!inverse->work) {
        return error;
    }
    brt_apply(inverse->right, BRT_PLAIN, error, work_like(inverse, error));
    return work_like(inverse, error);
}

static void take_step(const brt_spmat *a, const brt_inverse *inverse, const brt_check_work *work) {
    const brt_dense y = inverse->work ? work_like(inverse, work->error) : work->image;
    brt_multiply(a, BRT_PLAIN, in_callers_variables(inverse, work->error), work->image);
    if (inverse->work) {
        brt_apply(inverse->left, BRT_PLAIN, work->image, y);
    }
    brt_apply(inverse->factor, BRT_PLAIN, y, y);
    brt_axpby(a->queue, -1, y, 1, work->error);
}

static void look_for_null_vectors(const brt_spmat *a, const brt_inverse *inverse,
                                  const brt_check_work *work, brt_check_outcome *outcomes) {
    brt_residual product = {.x = in_callers_variables(inverse, work->error), .r = work->image};
    brt_find_residual(a, &product, work->measures);
    product.knows_x = true;
    brt_find_residual(a, &product, work->measures);
    for (int member = 0; member < a->batch; member++) {
        const brt_measure *m = &work->measures[member];
        if (outcomes[member] == BRT_STALLS && m->x > 0 && m->relaxed_error <= NULL_VECTOR_ERROR) {
            outcomes[member] =
                m->strict_error <= NULL_VECTOR_ERROR ? BRT_NULL_VECTOR : BRT_NEARLY_NULL;
        }
    }
}

void brt_check_inverse(const brt_spmat *a, const brt_inverse *inverse, const brt_check_work *work,
                       brt_check_outcome *outcomes) {
    double *before = work->sizes + a->batch;
    brt_run(a->queue, (brt_call){OPERATION_randomise, .to = work->error,
                                 .other = brt_vector(inverse->row_norms, a->form->n)});
    int unchecked = a->batch;
    bool any_stalls = false;
    for (int step = 1; unchecked > 0 || (any_stalls && step <= NULL_VECTOR_STEPS); step++) {
        take_step(a, inverse, work);
        brt_reduce(a->queue, (brt_call){OPERATION_largest, .from = work->error}, work->sizes);
        for (int member = 0; member < a->batch; member++) {
            const double size = work->sizes[member];
            if (step > 1 && outcomes[member] != BRT_UNCHECKED) {
                continue;
            }
            const bool falls = step == 1 || size < before[member] / 2;
            outcomes[member] = size <= CHECK_TARGET          ? BRT_CONVERGES
                               : falls && step < CHECK_STEPS ? BRT_UNCHECKED
                                                             : BRT_STALLS;
            unchecked -= outcomes[member] != BRT_UNCHECKED;
            any_stalls |= outcomes[member] == BRT_STALLS;
            before[member] = size;
        }
    }
    if (any_stalls) {
        look_for_null_vectors(a, inverse, work, outcomes);
    }
}
