/* Safeguarded Anderson acceleration of the splitting's map f, with the residual g = x - f(x):
 *
 *     x⁺ = x - β g - (S - β Y) γ,    (Lᵀ Y + ε I) γ = Lᵀ g,
 *
 * where the columns of S and Y are the last differences of x and of g, and L is S for type I and Y
 * for type II. A step that the next iteration shows to have raised ‖g‖ is undone. The map is
 * homogeneous, so x is kept at one norm, away from the trivial fixed point. The device takes every
 * decision, so the host need not wait for it.
 *
 * J. Zhang, B. O'Donoghue and S. Boyd, "Globally convergent type-I Anderson acceleration for
 * nonsmooth fixed-point iterations", SIAM J. Optim. 30(4), 2020, 3170-3197. */
#ifndef BERTH_KERNELS_CONIC_ANDERSON_H
#define BERTH_KERNELS_CONIC_ANDERSON_H

#define LARGEST_WEIGHTS 1e10

/* The history is the last x and g, and then each column of S beside Y's. */
enum { HISTORY_X, HISTORY_G, HISTORY_COLUMNS };

DEVICE GLOBAL double *history_at(const conic_arrays *on, const conic_numbers *with, int which) {
    return on->history + which * with->stride;
}

DEVICE GLOBAL double *s_column(const conic_arrays *on, const conic_numbers *with, int column) {
    return history_at(on, with, HISTORY_COLUMNS + 2 * column);
}

/* The products are rows of `lookback` + 1 numbers: [Lᵀ Y, Lᵀ g], a copy to eliminate in, the
 * squared norms of S's columns and of Y's, and γ. */
DEVICE GLOBAL double *product_row(const conic_arrays *on, const conic_numbers *with, int row) {
    return on->products + (int64)row * (with->lookback + 1);
}

enum { ROW_OF_S_NORMS, ROW_OF_Y_NORMS, ROW_OF_WEIGHTS, FURTHER_ROWS };

DEVICE GLOBAL double *further_row(const conic_arrays *on, const conic_numbers *with, int which) {
    return product_row(on, with, 2 * with->lookback + which);
}

/* The column that this call fills, or -1 on the first. */
DEVICE int newest_column(const conic_arrays *on, const conic_numbers *with) {
    const int64 calls = on->state->anderson.calls;
    return calls > 0 ? (int)((calls - 1) % with->lookback) : -1;
}

DEVICE double normalising_factor(const conic_arrays *on, const conic_numbers *with) {
    return square_root((with->size + 1.0) / greater(on->state->w_squared, 1e-200));
}

DEVICE double last_change(const conic_arrays *on, const conic_numbers *with, int i) {
    return signed_for(with, i, VECTOR_OF(STEP)[i] / VECTOR_OF(R)[i]);
}

DEVICE void remember(CONIC_ARGUMENTS) {
    if (on->state->anderson.is_rejected) {
        return;
    }
    const double factor = normalising_factor(on, with);
    const int newest = newest_column(on, with);
    GLOBAL double *last_x = history_at(on, with, HISTORY_X);
    GLOBAL double *last_g = history_at(on, with, HISTORY_G);
    GLOBAL double *s = s_column(on, with, newest < 0 ? 0 : newest);
    EACH_ITEM(i) {
        const double g = -factor * last_change(on, with, i);
        const double x = factor * VECTOR_OF(W)[i] + g;
        if (newest >= 0) {
            s[i] = x - last_x[i];
            s[with->stride + i] = g - last_g[i];
        }
        last_x[i] = x;
        last_g[i] = g;
    }
}

/* Each part has a task for each column j, and one more for the norms. Neighbouring tasks thus read
 * the same stretch of the newest vectors. */
DEVICE void correlate(CONIC_ARGUMENTS) {
    const int j = team.task % (with->lookback + 1);
    const int part = team.task / (with->lookback + 1);
    const int newest = newest_column(on, with);
    const int64 left = on->state->anderson.is_type_1 ? 0 : with->stride;
    GLOBAL const double *s = s_column(on, with, newest < 0 ? 0 : newest);
    GLOBAL const double *y = s + with->stride;
    GLOBAL const double *g = history_at(on, with, HISTORY_G);
    double sums[3] = {0, 0, 0};
    if (j == with->lookback && newest >= 0) {
        EACH_OF_PART(i, part) {
            sums[0] += s[i] * s[i];
            sums[1] += y[i] * y[i];
            sums[2] += g[i] * g[i];
        }
    } else if (j < on->state->anderson.calls) {
        GLOBAL const double *other = s_column(on, with, j);
        EACH_OF_PART(i, part) {
            sums[0] += other[left + i] * y[i];
            sums[1] += s[left + i] * other[with->stride + i];
            sums[2] += other[left + i] * g[i];
        }
    }
    UNROLLED for (int k = 0; k < 3; k++) {
        leave_part(on, with, team, 3 * j + k, part, 1, sums[k]);
    }
}

DEVICE void collect_products(CONIC_ARGUMENTS) {
    const int j = team.task;
    const int newest = newest_column(on, with);
    double sums[3];
    UNROLLED for (int k = 0; k < 3; k++) {
        sums[k] = join_parts(on, with, team, 3 * j + k, 1);
    }
    if (team.lane || newest < 0) {
        return;
    }
    if (j == with->lookback) {
        further_row(on, with, ROW_OF_S_NORMS)[newest] = sums[0];
        further_row(on, with, ROW_OF_Y_NORMS)[newest] = sums[1];
        on->state->anderson.residual = sums[2];
    } else {
        product_row(on, with, j)[newest] = sums[0];
        product_row(on, with, newest)[j] = sums[1];
        product_row(on, with, j)[with->lookback] = sums[2];
    }
}

/* A positive setting is relative to ‖L‖ ‖Y‖, and a negative one absolute. */
DEVICE double regularisation_of(const conic_arrays *on, const conic_numbers *with, int count) {
    const double setting = on->state->anderson.regularisation;
    double s_squares = 0;
    double y_squares = 0;
    for (int j = 0; j < count; j++) {
        s_squares += further_row(on, with, ROW_OF_S_NORMS)[j];
        y_squares += further_row(on, with, ROW_OF_Y_NORMS)[j];
    }
    const double left = on->state->anderson.is_type_1 ? s_squares : y_squares;
    return setting < 0 ? -setting : setting * square_root(left) * square_root(y_squares);
}

/* Gauss–Jordan elimination with partial pivoting, a lane for each row. Rows stay where they are,
 * and the weights meanwhile hold the unknown that each has been the pivot of, or -1. */
DEVICE void eliminate_products(CONIC_ARGUMENTS, int count, double regularisation) {
    GLOBAL double *pivot_of = further_row(on, with, ROW_OF_WEIGHTS);
    EACH_LANE(row, 0, count) {
        for (int j = 0; j <= count; j++) {
            product_row(on, with, count + row)[j] =
                product_row(on, with, row)[j] + (j == row ? regularisation : 0);
        }
        pivot_of[row] = -1;
    }
    GLOBAL_BARRIER();
    for (int k = 0; k < count; k++) {
        int best = -1;
        double best_size = 0;
        for (int row = 0; row < count; row++) {
            const double size = absolute(product_row(on, with, count + row)[k]);
            if (pivot_of[row] < 0 && (best < 0 || size > best_size)) {
                best = row;
                best_size = size;
            }
        }
        GLOBAL_BARRIER();
        GLOBAL const double *pivot = product_row(on, with, count + best);
        EACH_LANE(row, 0, count) {
            GLOBAL double *own = product_row(on, with, count + row);
            const double multiple = own[k] / pivot[k];
            for (int j = k + 1; j <= count && row != best; j++) {
                own[j] -= multiple * pivot[j];
            }
            if (row == best) {
                pivot_of[row] = k;
            }
        }
        GLOBAL_BARRIER();
    }
}

/* There is no step until the memory is full. */
DEVICE void find_weights(CONIC_ARGUMENTS) {
    GLOBAL anderson_state *state = &on->state->anderson;
    const int count = state->calls >= with->lookback ? with->lookback : 0;
    const double regularisation = regularisation_of(on, with, count);
    eliminate_products(on, with, team, count, regularisation);
    if (team.lane || state->is_rejected) {
        return;
    }
    GLOBAL double *weights = further_row(on, with, ROW_OF_WEIGHTS);
    double squares = 0;
    for (int row = 0; row < count; row++) {
        GLOBAL const double *solved = product_row(on, with, count + row);
        const int unknown = (int)weights[row];
        const double weight = solved[count] / solved[unknown];
        product_row(on, with, unknown)[count] = weight;
        squares += weight * weight;
    }
    for (int j = 0; j < count; j++) {
        weights[j] = product_row(on, with, j)[count];
    }
    state->factor = normalising_factor(on, with);
    state->is_pending = count && squares <= LARGEST_WEIGHTS * LARGEST_WEIGHTS;
    state->calls = count && !state->is_pending ? 0 : state->calls + 1;
    if (count) {
        state->last_norm = square_root(squares);
        state->last_regularisation = regularisation;
        state->not_finite += !(squares < __builtin_inf());
        state->too_large += !state->is_pending && squares < __builtin_inf();
    }
}

DEVICE void extrapolate(CONIC_ARGUMENTS) {
    const anderson_state state = on->state->anderson;
    if (state.is_rejected) {
        return;
    }
    const int count = state.is_pending ? with->lookback : 0;
    const double beta = state.is_pending ? state.relaxation : 1;
    GLOBAL const double *weights = further_row(on, with, ROW_OF_WEIGHTS);
    EACH_ITEM(i) {
        const double x = history_at(on, with, HISTORY_X)[i];
        double change = -beta * history_at(on, with, HISTORY_G)[i];
        for (int j = 0; j < count; j++) {
            GLOBAL const double *s = s_column(on, with, j) + i;
            change -= weights[j] * (s[0] - beta * s[with->stride]);
        }
        const double next = x + change;
        VECTOR_OF(W)[i] = next;
        VECTOR_OF(STEP)[i] = signed_for(with, i, VECTOR_OF(R)[i] * (next - x));
        VECTOR_OF(P)[i] *= state.factor;
    }
}

DEVICE void measure_step(CONIC_ARGUMENTS) {
    double squares = 0;
    if (on->state->anderson.is_pending) {
        EACH_ITEM(i) {
            const double change = last_change(on, with, i);
            squares += change * change;
        }
    }
    leave_sum(on, with, team, 0, squares);
}

DEVICE void safeguard(CONIC_ARGUMENTS) {
    GLOBAL anderson_state *state = &on->state->anderson;
    const double factor = normalising_factor(on, with);
    const double squares = join_parts(on, with, team, 0, 1) * factor * factor;
    if (!team.lane) {
        state->is_rejected = state->is_pending && !(squares <= state->residual);
        state->rejected += state->is_rejected;
        state->accepted += state->is_pending && !state->is_rejected;
        state->calls = state->is_rejected ? 0 : state->calls;
        state->is_pending = 0;
    }
}

/* Goes back to f(x). The step may have been huge, so p starts afresh. */
DEVICE void undo_extrapolation(CONIC_ARGUMENTS) {
    if (on->state->anderson.is_rejected) {
        EACH_ITEM(i) {
            const double w =
                history_at(on, with, HISTORY_X)[i] - history_at(on, with, HISTORY_G)[i];
            VECTOR_OF(W)[i] = w;
            VECTOR_OF(P)[i] = 0;
            VECTOR_OF(STEP)[i] = signed_for(with, i, VECTOR_OF(R)[i] * w);
        }
    }
}

#endif
