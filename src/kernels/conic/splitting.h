/* Douglas–Rachford splitting on the homogeneous embedding Q, in the diagonal metric R:
 *
 *     ũ = (R + Q)⁻¹ R w,    u = Π(2ũ - w),    w ← w + α (u - ũ),
 *
 * where Π projects on ℝⁿ × K* × ℝ₊, and (0, s, κ) = R (u - 2ũ + w). The first step is ũ = p - τ̃ g,
 * with τ̃ the positive root of a quadratic. Each solve finds only p's change, so its error shrinks
 * with the steps.
 *
 * B. O'Donoghue, "Operator splitting for a homogeneous embedding of the linear complementarity
 * problem", SIAM J. Optim. 31(3), 2021, 1999-2023. */
#ifndef BERTH_KERNELS_CONIC_SPLITTING_H
#define BERTH_KERNELS_CONIC_SPLITTING_H

/* The right-hand side negates y's items. */
DEVICE double signed_for(const conic_numbers *with, int item, double value) {
    return item < with->n ? value : -value;
}

DEVICE void add_correction(CONIC_ARGUMENTS) {
    GLOBAL double *p = VECTOR_OF(P);
    GLOBAL const double *step = VECTOR_OF(STEP);
    GLOBAL const double *w = VECTOR_OF(W);
    GLOBAL const double *g = VECTOR_OF(G);
    GLOBAL const double *r = VECTOR_OF(R);
    double linear = 0;
    double fixed = 0;
    double squares = 0;
    EACH_ITEM(i) {
        const double solved = p[i] + step[i];
        linear += g[i] * r[i] * (w[i] - 2 * solved);
        fixed += solved * r[i] * (solved - w[i]);
        squares += w[i] * w[i];
        p[i] = solved;
    }
    leave_sum(on, with, team, 0, linear);
    leave_sum(on, with, team, 1, fixed);
    leave_sum(on, with, team, 2, squares);
}

/* The first iteration holds τ at 1. From w = (0, 1) it would otherwise reach only a tiny multiple
 * of a large solution, and take long to grow. */
DEVICE void find_tau(CONIC_ARGUMENTS) {
    const double weight = VECTOR_OF(R)[with->size];
    const double eta = VECTOR_OF(W)[with->size];
    const double a = weight + on->state->totals[TOTAL_GRG];
    const double b = join_parts(on, with, team, 0, 1) - weight * eta;
    const double c = join_parts(on, with, team, 1, 1);
    const double squares = join_parts(on, with, team, 2, 1);
    if (!team.lane) {
        const double root = square_root(greater(b * b - 4 * a * c, 0));
        const double tau = b > 0 && c < 0 ? -2 * c / (b + root) : (root - b) / (2 * a);
        VECTOR_OF(P)[with->size] = on->state->has_begun ? tau : 1;
        on->state->has_begun = 1;
        on->state->w_squared = squares + eta * eta;
        on->state->box.low = -1;
        on->state->box.high = __builtin_inf();
        on->state->box.is_done = 0;
    }
}

/* With `mode`, u and s are kept to be measured. */
DEVICE void advance(const conic_arrays *on, const conic_numbers *with, int i, double change,
                    double u, double reflected) {
    const double w = VECTOR_OF(W)[i];
    const double r = VECTOR_OF(R)[i];
    const double next = w + change;
    VECTOR_OF(W)[i] = next;
    VECTOR_OF(STEP)[i] = signed_for(with, i, r * (next - w));
    if (with->mode) {
        VECTOR_OF(U)[i] = u;
        VECTOR_OF(S)[i] = r * (u - reflected);
    }
}

/* Finishes the step for the items that are projected one by one. */
DEVICE void reflect(CONIC_ARGUMENTS) {
    const double tau = VECTOR_OF(P)[with->size];
    const double alpha = on->state->alpha;
    EACH_ITEM(i) {
        const double solved = VECTOR_OF(P)[i] - tau * VECTOR_OF(G)[i];
        const double reflected = 2 * solved - VECTOR_OF(W)[i];
        if (i >= with->linear_end && i < with->size) {
            VECTOR_OF(S)[i] = reflected;
        } else {
            const double u = greater(reflected, i < with->zero_end ? reflected : 0);
            advance(on, with, i, alpha * (u - solved), u, reflected);
        }
    }
}

DEVICE void advance_cones(CONIC_ARGUMENTS) {
    const double alpha = on->state->alpha;
    EACH_ITEM(i) {
        const double reflected = VECTOR_OF(S)[i];
        const double u = VECTOR_OF(U)[i];
        advance(on, with, i, alpha * (u - (reflected + VECTOR_OF(W)[i]) / 2), u, reflected);
    }
}

/* Given K p as the work vector, makes the next solve also mend the errors of the earlier ones. */
DEVICE void refresh(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        VECTOR_OF(STEP)
        [i] = signed_for(with, i, VECTOR_OF(R)[i] * VECTOR_OF(W)[i]) - VECTOR_OF(WORK)[i];
    }
}

/* Starts from u and s in a new metric, and sums gᵀ R g. */
DEVICE void restart(CONIC_ARGUMENTS) {
    double sum = 0;
    EACH_ITEM(i) {
        const double r = VECTOR_OF(R)[i];
        const double w = VECTOR_OF(U)[i] + VECTOR_OF(S)[i] / r;
        const double g = i < with->size ? VECTOR_OF(G)[i] : 0;
        VECTOR_OF(W)[i] = w;
        VECTOR_OF(G)[i] = g;
        VECTOR_OF(P)[i] = 0;
        VECTOR_OF(STEP)[i] = signed_for(with, i, r * w);
        sum += g * r * g;
        if (i == 0) {
            on->state->anderson.calls = 0;
            on->state->anderson.is_pending = 0;
            on->state->anderson.is_rejected = 0;
        }
    }
    leave_sum(on, with, team, 0, sum);
}

/* From the caller's units, where σ is a. */
DEVICE void scale_costs(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        VECTOR_OF(H)[i] = VECTOR_OF(H)[i] * VECTOR_OF(SCALING)[i] * with->a;
    }
}

/* With `mode`, U and S hold a guess in the caller's units, and σ is a. NaN counts as zero. */
DEVICE void scale_guess(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        const int has_u = with->mode && i < with->size;
        const double u = has_u ? VECTOR_OF(U)[i] * with->a / VECTOR_OF(SCALING)[i] : 0;
        const double s =
            has_u && i >= with->n ? VECTOR_OF(S)[i] * with->a * VECTOR_OF(SCALING)[i] : 0;
        VECTOR_OF(U)[i] = i == with->size ? 1 : u == u ? u : 0;
        VECTOR_OF(S)[i] = s == s ? s : 0;
    }
}

/* Leaves (x, y) in KX and s in KY, in the caller's units: x and s times a, and y times b. */
DEVICE void unscale(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        const double scaling = VECTOR_OF(SCALING)[i];
        VECTOR_OF(KX)[i] = VECTOR_OF(U)[i] * scaling * (i < with->n ? with->a : with->b);
        VECTOR_OF(KY)[i] = VECTOR_OF(S)[i] / scaling * with->a;
    }
}

#endif
