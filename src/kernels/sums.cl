/* Sums of products in a fixed order: result[target] = base[target] - Σ left[l] right[r].
 *
 * They eliminate and solve the scalar columns, and give the residual and the rows' scales. */

KERNEL(THREADS, 1)
brt_sum_products(GLOBAL row *result, GLOBAL const row *base, GLOBAL const real *left,
                 GLOBAL const row *right, GLOBAL row *partials, GLOBAL const sum_group *groups,
                 GLOBAL const int *starts, GLOBAL const long *targets, GLOBAL const term *terms,
                 sum_step step) {
    SHARED local_row shares[THREADS];
    const sum_group group = groups[step.first + GROUP];
    const long offset = MEMBER * step.right + VECTOR * step.vector;
    left += MEMBER * step.left;
    right += offset;
    partials += (MEMBER * step.vectors + VECTOR) * step.partials;
    const int is_long = group.partial >= 0;
    const int lane = THREAD & (group.lanes - 1);
    const int sum = group.first + THREAD / group.lanes;
    const int is_active = is_long || sum < group.first + group.count;
    const int writes_result = is_active && !lane && (!is_long || step.finishing);
    const long target = offset + (writes_result && step.has_targets ? targets[sum] : sum);
    row total;
    EACH_SIDE(w) {
        total.at[w] = 0;
    }
    if (step.finishing) {
        for (int piece = lane; piece < group.count; piece += THREADS) {
            EACH_SIDE(w) {
                total.at[w] += partials[group.partial + piece].at[w];
            }
        }
    } else if (is_active) {
        const int begin = starts[sum] + (is_long ? group.count * PIECE : 0);
        const int end = begin + least(starts[sum + 1] - begin, PIECE);
        enum { AT_ONCE = WIDTH > 1 ? 1 : 4 };
        for (int at = begin + lane; at < end; at += AT_ONCE * group.lanes) {
            term pairs[AT_ONCE];
            UNROLLED for (int u = 0; u < AT_ONCE; u++) {
                pairs[u] = terms[least(at + u * group.lanes, end - 1)];
            }
            UNROLLED for (int u = 0; u < AT_ONCE; u++) {
                const real factor = left[pairs[u].left];
                EACH_SIDE(w) {
                    real value = step.mode == SUM_MAGNITUDES ? (factor < 0 ? factor : -factor)
                                                             : factor * right[pairs[u].right].at[w];
                    total.at[w] += at + u * group.lanes < end ? value : 0;
                }
            }
        }
    }
    for (int span = group.lanes / 2; span; span /= 2) {
        if (lane >= span && lane < 2 * span) {
            EACH_SIDE(w) {
                shares[THREAD].at[w] = total.at[w];
            }
        }
        BARRIER();
        if (lane < span) {
            EACH_SIDE(w) {
                total.at[w] += shares[THREAD + span].at[w];
            }
        }
    }
    if (writes_result) {
        EACH_SIDE(w) {
            total.at[w] = (step.mode == SUM_SUBTRACTS ? base[target].at[w] : 0) - total.at[w];
        }
        publish(&result[target], total.at, 0, 1);
    } else if (is_long && !lane) {
        partials[group.partial] = total;
    }
}
