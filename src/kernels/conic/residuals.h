/* The residuals A x + s - b τ and P x + Aᵀ y + c τ, and the metric that they steer. */
#ifndef BERTH_KERNELS_CONIC_RESIDUALS_H
#define BERTH_KERNELS_CONIC_RESIDUALS_H

/* The work vector becomes (x, 0), or with `mode` (0, y). */
DEVICE void split_iterate(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        VECTOR_OF(WORK)[i] = (i >= with->n) == with->mode ? VECTOR_OF(U)[i] : 0;
    }
}

DEVICE double largest_term(const conic_arrays *on, const conic_numbers *with, int i, double tau) {
    return greater(greater(absolute(VECTOR_OF(KX)[i]), absolute(VECTOR_OF(S)[i])),
                   absolute(VECTOR_OF(H)[i] * tau));
}

DEVICE void raise_total(double *totals, int which, double value) {
    totals[which] = greater(absolute(value), totals[which]);
}

/* A row that is empty, or all but so, does not count. */
DEVICE double over_size(double value, double size) {
    return size > 1e-100 ? value / size : 0;
}

/* A NaN anywhere reaches one of the sums. */
DEVICE void measure_residuals(CONIC_ARGUMENTS) {
    const double tau = VECTOR_OF(U)[with->size];
    double totals[RESIDUAL_TOTALS];
    UNROLLED for (int k = 0; k < RESIDUAL_TOTALS; k++) {
        totals[k] = 0;
    }
    EACH_ITEM(i) {
        const double unit = 1 / VECTOR_OF(SCALING)[i];
        const double u = VECTOR_OF(U)[i];
        const double h = VECTOR_OF(H)[i];
        const double size = VECTOR_OF(SIZES)[i];
        if (i < with->n) {
            const double px = VECTOR_OF(KX)[i] - VECTOR_OF(R)[i] * u;
            const double residual = px + VECTOR_OF(KY)[i] + h * tau;
            totals[TOTAL_XPX] += px * u;
            totals[TOTAL_CX] += h * u;
            raise_total(totals, TOTAL_DUAL, residual * unit);
            raise_total(totals, TOTAL_PX, px * unit);
            raise_total(totals, TOTAL_ATY, VECTOR_OF(KY)[i] * unit);
            raise_total(totals, TOTAL_SCALED_DUAL, residual);
            raise_total(totals, TOTAL_RELATIVE_PX, over_size(px, VECTOR_OF(DIAGONAL)[i]));
            raise_total(totals, TOTAL_RELATIVE_ATY, over_size(VECTOR_OF(KY)[i], size));
        } else {
            const double ax = VECTOR_OF(KX)[i];
            const double s = VECTOR_OF(S)[i];
            const double term = largest_term(on, with, i, tau);
            totals[TOTAL_BY] -= h * u;
            totals[TOTAL_SY] += s * u;
            totals[TOTAL_ROW_SQUARES] += term * term;
            totals[TOTAL_BOX_AX] += i == with->linear_end ? ax * unit : 0;
            totals[TOTAL_BOX_S] += i == with->linear_end ? s * unit : 0;
            raise_total(totals, TOTAL_PRIMAL, (ax + s + h * tau) * unit);
            raise_total(totals, TOTAL_AX, ax * unit);
            raise_total(totals, TOTAL_S, s * unit);
            raise_total(totals, TOTAL_AX_S, (ax + s) * unit);
            raise_total(totals, TOTAL_SCALED_PRIMAL, ax + s + h * tau);
            raise_total(totals, TOTAL_RELATIVE_AX_S, over_size(ax + s, size));
        }
    }
    if (!team.task && !team.lane) {
        totals[TOTAL_TAU] = tau;
        totals[TOTAL_KAPPA] = VECTOR_OF(S)[with->size];
    }
    UNROLLED for (int k = 0; k < RESIDUAL_TOTALS; k++) {
        leave_part(on, with, team, k, team.task, k < TOTAL_PRIMAL, totals[k]);
    }
}

/* A row's multiplier grows with the fourth root of its rate, which is its residual over its largest
 * term, beside the rates' geometric mean. The calls cover y's items. */

#define LARGEST_MULTIPLIER 1e3

/* A row whose terms all vanish would otherwise seem never to converge. */
#define LEAST_TERM 1e-3

DEVICE void rate_rows(CONIC_ARGUMENTS) {
    const double tau = VECTOR_OF(U)[with->size];
    const double mean_square = on->state->totals[TOTAL_ROW_SQUARES] / (with->end - with->first);
    const double least = greater(LEAST_TERM * square_root(mean_square), 1e-200);
    double sum = 0;
    EACH_ITEM(i) {
        const double residual = VECTOR_OF(KX)[i] + VECTOR_OF(S)[i] + VECTOR_OF(H)[i] * tau;
        const double rate =
            clamped(absolute(residual) / greater(largest_term(on, with, i, tau), least), 1e-16, 3);
        VECTOR_OF(WORK)[i] = rate;
        sum += logarithm(rate);
    }
    leave_sum(on, with, team, 0, sum);
}

/* The work vector takes the proposals. */
DEVICE void propose_multipliers(CONIC_ARGUMENTS) {
    const double unit =
        exponential(-on->state->totals[TOTAL_LOG_RATES] / (with->end - with->first));
    EACH_ITEM(i) {
        const double growth = square_root(square_root(VECTOR_OF(WORK)[i] * unit));
        VECTOR_OF(WORK)
        [i] =
            clamped(VECTOR_OF(MULTIPLIER)[i] * growth, 1 / LARGEST_MULTIPLIER, LARGEST_MULTIPLIER);
    }
}

/* All the rows of a cone take their mean. */
DEVICE void average_small(CONIC_ARGUMENTS) {
    EACH_ITEM(index) {
        GLOBAL double *rows = VECTOR_OF(WORK) + on->blocks[index].first;
        const int count = on->blocks[index].rows;
        double sum = 0;
        for (int i = 0; i < count; i++) {
            sum += rows[i];
        }
        for (int i = 0; i < count; i++) {
            rows[i] = sum / count;
        }
    }
}

DEVICE void average_chunks(CONIC_ARGUMENTS) {
    const cone_block chunk = on->blocks[with->first + team.task];
    const cone_block last = on->blocks[chunk.first_chunk + chunk.chunks - 1];
    const double mean = sum_of_cone(on, with, team, chunk) /
                        (last.first + last.rows - on->blocks[chunk.first_chunk].first);
    EACH_LANE(i, chunk.first, chunk.first + chunk.rows) {
        VECTOR_OF(WORK)[i] = mean;
    }
}

DEVICE void measure_proposal(CONIC_ARGUMENTS) {
    double move = 1;
    EACH_ITEM(i) {
        const double ratio = VECTOR_OF(WORK)[i] / VECTOR_OF(MULTIPLIER)[i];
        move = greater(move, greater(ratio, 1 / ratio));
    }
    leave_part(on, with, team, 0, team.task, 0, move);
}

/* Equalities are always active, and the box's t usually stands for one, so both weigh more. */
#define ZERO_CONE_WEIGHT 1000.0
#define BOX_HEAD_WEIGHT 300.0
#define TAU_METRIC 10.0

/* R's item, where `scale` includes the row's multiplier. */
DEVICE double metric_of(const conic_numbers *with, int i, double rho_x, double scale) {
    const int is_box_head = i == with->linear_end && i < with->box_end;
    return i < with->n          ? rho_x
           : i == with->size    ? TAU_METRIC
           : i < with->zero_end ? 1 / (ZERO_CONE_WEIGHT * scale)
           : is_box_head        ? 1 / (BOX_HEAD_WEIGHT * scale)
                                : 1 / scale;
}

/* R for ρₓ = a and the scale b. K's new diagonal is left in KX. */
DEVICE void set_metric(CONIC_ARGUMENTS) {
    EACH_ITEM(i) {
        double multiplier = 1;
        if (i >= with->n && i < with->size && with->mode == MULTIPLIERS_SWAP) {
            multiplier = VECTOR_OF(WORK)[i];
            VECTOR_OF(WORK)[i] = VECTOR_OF(MULTIPLIER)[i];
        }
        const double r = metric_of(with, i, with->a, with->b * multiplier);
        VECTOR_OF(MULTIPLIER)[i] = multiplier;
        VECTOR_OF(R)[i] = r;
        VECTOR_OF(KX)[i] = i < with->n ? VECTOR_OF(DIAGONAL)[i] + r : -r;
    }
}

#endif
