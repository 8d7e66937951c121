/* Sums of products in a fixed order: result[target] = base[target] - Σ left[l] right[r].
 *
 * They eliminate and solve the scalar columns, and give the residual and the rows' scales. A lane
 * is a thread for each slice, so a group of sums takes up to SLICES work-groups. */

DEVICE slice add_slices(slice a, slice b) {
    EACH_OF_SLICE(w) {
        a.at[w] += b.at[w];
    }
    return a;
}

DEVICE slice add_products(GLOBAL const real *left, GLOBAL const slice *right,
                          GLOBAL const term *terms, int begin, int end, int lanes, int mode) {
    enum { AT_ONCE = 4 };
    slice total = {{0}};
    for (int at = begin; at < end; at += AT_ONCE * lanes) {
        term pairs[AT_ONCE];
        UNROLLED for (int u = 0; u < AT_ONCE; u++) {
            pairs[u] = terms[least(at + u * lanes, end - 1)];
        }
        UNROLLED for (int u = 0; u < AT_ONCE; u++) {
            const real factor = left[pairs[u].left];
            slice other = {{factor < 0 ? (real)1 : -1}};
            if (WIDTH > 1 || mode != SUM_MAGNITUDES) {
                other = right[(long)pairs[u].right * SLICES];
            }
            EACH_OF_SLICE(w) {
                total.at[w] += at + u * lanes < end ? factor * other.at[w] : 0;
            }
        }
    }
    return total;
}

KERNEL(THREADS, 6)
brt_sum_products(GLOBAL slice *result, GLOBAL const slice *base, GLOBAL const real *left,
                 GLOBAL const slice *right, GLOBAL slice *partials, GLOBAL const sum_group *groups,
                 GLOBAL const int *starts, GLOBAL const long *targets, GLOBAL const term *terms,
                 sum_step step) {
    SHARED slice shares[THREADS];
    const sum_group group = groups[step.first + GROUP / SLICES];
    const int part = THREAD % SLICES;
    left += window_shift(step.left, MEMBER);
    right += ((MEMBER ^ step.partner) * step.right + VECTOR * step.vector) * SLICES + part;
    partials += (MEMBER * step.vectors + VECTOR) * step.partials * SLICES + part;
    const int is_long = group.partial >= 0;
    const int lanes = least(group.lanes, SLICED_ROWS);
    const int lane = THREAD / SLICES & (lanes - 1);
    const int index = (GROUP % SLICES * SLICED_ROWS + THREAD / SLICES) / lanes;
    const int sum = group.first + index;
    const int is_active = index < (is_long ? 1 : group.count);
    const int is_last = is_active && !lane && (!is_long || step.finishing);
    const long target = is_last && step.has_targets ? targets[sum] : sum;
    slice total = {{0}};
    if (is_active && step.finishing) {
        for (int piece = lane; piece < group.count; piece += lanes) {
            total = add_slices(total, partials[(group.partial + piece) * SLICES]);
        }
    } else if (is_active) {
        const int begin = starts[sum] + (is_long ? group.count * PIECE : 0);
        const int end = begin + least(starts[sum + 1] - begin, PIECE);
        total = add_products(left, right, terms, begin + lane, end, lanes, step.mode);
    }
    for (int span = lanes / 2; span; span /= 2) {
        if (lane >= span && lane < 2 * span) {
            shares[THREAD] = total;
        }
        BARRIER();
        if (lane < span) {
            total = add_slices(total, shares[THREAD + span * SLICES]);
        }
    }
    if (is_last && in_window(step.result, target)) {
        const long at =
            (window_shift(step.result, MEMBER) + VECTOR * step.vector + target) * SLICES + part;
        slice value = {{0}};
        if (step.mode == SUM_SUBTRACTS) {
            value = base[at];
        }
        EACH_OF_SLICE(w) {
            value.at[w] = as_written(value.at[w] - total.at[w]);
        }
        result[at] = value;
    } else if (is_active && !lane && !is_last) {
        partials[group.partial * SLICES] = total;
    }
}
