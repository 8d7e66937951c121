/* x ← x + F⁻¹ (b - A x), in working precision. One or two steps make a solve componentwise backward
 * stable, unless the factor is very poor.
 * R. D. Skeel, "Iterative refinement implies numerical stability for Gaussian elimination",
 * Math. Comp. 35(151), 1980, 817-832. */
#include "sparse/solve/refine.h"

#include "sparse/solve/accuracy.h"

/* A little under the targets, so that a check which sums in another order agrees. */
#define AIM 0.8

/* A step that leaves more of the error than this has stopped making it fall. */
#define SLOWEST_FALL 0.9

/* A fit's error is its condition number times the backward error, so it gets all that can be had.
 */
static double aim_of(const brt_refinement *work) {
    return work->a->form->tall ? 1e-3 : AIM;
}

/* The backward errors, as a multiple of what is aimed at. */
static double excess(const brt_limits *limits, const brt_measure *m, double componentwise,
                     double aim) {
    return fmax(brt_normwise_error(m) / limits->normwise, componentwise / limits->componentwise) /
           aim;
}

/* Says whether the trial is to be kept, and leaves the answer active if another step may help. A
 * backward error stays near one until a row has its first correct digit, so corrections that shrink
 * count as progress too. */
static bool weigh_trial(const brt_refinement *work, brt_answer *answer, brt_measure trial) {
    const brt_limits *limits = brt_limits_of(work->a->form->type);
    const double aim = aim_of(work);
    if (!(trial.correction <= trial.x / 2)) {
        trial.relaxed_error = trial.strict_error; /* its allowance came from a very different x */
    }
    const double before = excess(limits, &answer->measure, answer->measure.relaxed_error, aim);
    const double after = excess(limits, &trial, trial.relaxed_error, aim);
    const double shrinkage = trial.correction / answer->last_correction;
    const bool is_settling =
        shrinkage < 0.5 && shrinkage * trial.correction > DBL_EPSILON * trial.x;
    /* The equations that a fit gives up for lack of rank keep their errors, and hide the others'.
     */
    const bool is_progress = is_settling || (work->a->form->tall && shrinkage < 0.5);
    const bool is_better = after < before || after <= 1 ||
                           (is_progress && excess(limits, &trial, 0, AIM) <=
                                               fmax(excess(limits, &answer->measure, 0, AIM), 1));
    answer->is_active = is_better && excess(limits, &trial, trial.strict_error, aim) > 1 &&
                        (is_settling || (after > 1 && after < SLOWEST_FALL * before));
    if (is_better) {
        answer->measure = trial;
        answer->last_correction = trial.correction;
        answer->next_correction = shrinkage * trial.correction;
        answer->steps++;
    }
    return is_better;
}

/* Returns the count of answers that stay active. */
static int take_step(const brt_refinement *work, brt_operator inverse, int vectors) {
    brt_queue *queue = work->a->queue;
    brt_apply(inverse, work->op, work->r, work->trial);
    brt_axpby(queue, 1, work->x, 1, work->trial);
    const brt_residual of_trial = {work->op, work->trial, work->b,    work->r,
                                   work->x,  true,        work->sizes};
    brt_find_residual(work->a, &of_trial, work->measures);
    int better = 0;
    int active = 0;
    for (int v = 0; v < vectors && !queue->failure.status; v++) {
        brt_answer *answer = &work->answers[v];
        better += work->is_better[v] =
            answer->is_active && weigh_trial(work, answer, work->measures[v]);
        active += answer->is_active;
    }
    if (better == vectors) {
        brt_axpby(queue, 1, work->trial, 0, work->x);
    } else if (better > 0) {
        brt_put(queue, work->chosen, 0, work->is_better, vectors * (int64_t)sizeof(int));
        brt_run(queue, (brt_call){OPERATION_copy_chosen, work->trial, .to = work->x,
                                  .on.indices = work->chosen});
    }
    return active;
}

void brt_refine(const brt_refinement *work, brt_operator inverse, int most_steps) {
    berth_error *failure = &work->a->queue->failure;
    const brt_limits *limits = brt_limits_of(work->a->form->type);
    const int vectors = work->x.cols * work->x.batch;
    brt_residual first = {work->op, work->x, work->b, work->r, .sizes = work->sizes};
    brt_find_residual(work->a, &first, work->measures);
    if (work->sizes) {
        first.knows_x = true;
        brt_find_residual(work->a, &first, work->measures);
    }
    int active = 0;
    for (int v = 0; v < vectors && !failure->status; v++) {
        brt_answer *answer = &work->answers[v];
        const double error =
            excess(limits, &work->measures[v], work->measures[v].strict_error, aim_of(work));
        answer->measure = work->measures[v];
        answer->last_correction = 3 * answer->measure.x; /* the first step may replace all of x */
        active += answer->is_active = answer->is_active && error > 1 && isfinite(error);
    }
    for (int step = 0; active > 0 && step < most_steps && !failure->status; step++) {
        if (!brt_report(&work->progress, "solve", (double)step / most_steps, failure)) {
            active = take_step(work, inverse, vectors);
        }
    }
}
