/* The sums of the recurrences. The host compiles this text too. A substitution has
 * x_i = (b_i - Σ t_ij x_j) / t_ii, and an incomplete factor has u_ij = a_ij - Σ l_ik u_kj and
 * l_ij = (a_ij - Σ l_ik u_kj) / u_jj, over k < min(i, j) within the pattern.
 *
 * NAME_begin reads all that does not wait for another result, NAME_share adds one lane's terms,
 * and NAME_end stores the result.
 *
 * W. Liu, A. Li, J. Hogg, I. S. Duff and B. Vinter, "A synchronization-free algorithm for
 * parallel sparse triangular solves", Euro-Par 2016, LNCS 9833, 617-630.
 * E. Chow and A. Patel, "Fine-grained parallel incomplete LU factorization", SIAM J. Sci.
 * Comput. 37(2), 2015, C169-C193. */
#ifndef BERTH_KERNELS_LINALG_RECURRENCES_H
#define BERTH_KERNELS_LINALG_RECURRENCES_H

/* Reads `from` at each index, with 1 for an index of -1. The first read may come from a stale
 * cache, which can only show "unwritten". */
DEVICE void await(scalar *values, GLOBAL const scalar *from, const int *value_index,
                  const int count) {
    int missing = 0;
    EACH_U(count) {
        values[u] = value_index[u] < 0 ? from_real(1) : from[value_index[u]];
        missing |= is_unwritten(values[u]);
    }
    while (missing) {
        missing = 0;
        EACH_U(count) {
            if (is_unwritten(values[u])) {
                values[u] = *(GLOBAL const volatile scalar *)&from[value_index[u]];
            }
        }
        EACH_U(count) {
            missing |= is_unwritten(values[u]);
        }
    }
}

DEVICE void publish(GLOBAL scalar *to, scalar value) {
#if CHAINED
    *(GLOBAL volatile scalar *)to = as_written(value);
#else
    *to = value;
#endif
}

/* to = T⁻¹ from, which may be in place. `indices` are positions, and `work` holds the unknowns by
 * position, so that neighbouring threads wait on neighbouring addresses. */

DEVICE pending_sum substitute_begin(ITEM_ARGUMENTS) {
    const int row = on->order[item];
    const scalar pivot = on->values[on->diagonals[row]];
    const scalar scale = with->mode == MODE_TIMES_DIAGONAL ? pivot
                         : with->mode == MODE_MAGNITUDES   ? from_real(magnitude(pivot))
                                                           : from_real(1);
    const pending_sum pending = {mul(on->from[row], scale), pivot, row};
    return pending;
}

DEVICE scalar substitute_share(ITEM_ARGUMENTS, int lane, int lanes) {
    const int64 end = on->rowptr[item + 1];
    scalar sum = 0;
    for (int64 first = (int64)on->rowptr[item] + lane; first < end;
         first += (int64)AT_ONCE * lanes) {
        int positions[AT_ONCE];
        scalar factors[AT_ONCE];
        scalar unknowns[AT_ONCE];
        EACH_U(AT_ONCE) {
            const int64 at = first + (int64)u * lanes;
            positions[u] = at < end ? on->indices[at] : -1;
            factors[u] = at < end ? on->values[on->value_index[at]] : 0;
        }
        await(unknowns, on->work, positions, AT_ONCE);
        EACH_U(AT_ONCE) {
            sum = plus_product(sum, conjugate_if(with->is_hermitian, factors[u]), unknowns[u]);
        }
    }
    return sum;
}

DEVICE void substitute_end(ITEM_ARGUMENTS, pending_sum pending, scalar sum) {
    (void)with;
    const scalar unknown = quotient(pending.base - sum, pending.divisor);
    publish(on->work + item, unknown);
    on->to[pending.target] = unknown;
}

/* to(i, j) = A(i, j) - Σ work(i, k) work(k, j) / work(k, k), over k below i and j.
 *
 * With `to` as `work`, level by level, this is ILU0 in the form (D + L) D⁻¹ (D + U). Otherwise it
 * is one fixed-point sweep. `indices` are the rows' columns, `crossing` the columns' rows, and
 * `value_index` the entries of the latter. A symmetric matrix's rows are its columns. */

/* Where `wanted` is in an ascending stretch that is not empty, or -1. */
DEVICE int search(GLOBAL const int *indices, int first, int end, int wanted) {
    while (end - first > 1) {
        const int middle = first + (end - first) / 2;
        if (indices[middle] <= wanted) {
            first = middle;
        } else {
            end = middle;
        }
    }
    return indices[first] == wanted ? first : -1;
}

/* Each item of the shorter stretch is a candidate for k. */
DEVICE int candidates_of(factor_entry e) {
    const int in_row = e.row_end - e.row_first;
    const int in_column = e.column_end - e.column_first;
    return in_row < in_column ? in_row : in_column;
}

/* The values of (i, k), (k, j) and (k, k), or three times -1. Returns the first one's term. */
DEVICE int find_term(int *value_index, const work_arrays *on, int mode, factor_entry e,
                     int64 candidate) {
    int left = -1;
    int right = -1;
    if (candidate < candidates_of(e) && candidates_of(e) == e.row_end - e.row_first) {
        left = e.row_first + (int)candidate;
        right = search(on->crossing, e.column_first, e.column_end, on->indices[left]);
    } else if (candidate < candidates_of(e)) {
        right = e.column_first + (int)candidate;
        left = search(on->indices, e.row_first, e.row_end, on->crossing[right]);
    }
    const int meet = left >= 0 && right >= 0;
    value_index[0] = !meet ? -1 : mode == MODE_SYMMETRIC ? on->value_index[left] : left;
    value_index[1] = meet ? on->value_index[right] : -1;
    value_index[2] = meet ? on->diagonals[on->indices[left]] : -1;
    return meet ? left : -1;
}

DEVICE pending_sum eliminate_begin(ITEM_ARGUMENTS) {
    const pending_sum pending = {given_value(on, with, item), from_real(1),
                                 on->entries[item].entry};
    return pending;
}

DEVICE scalar eliminate_share(ITEM_ARGUMENTS, int lane, int lanes) {
    const factor_entry e = on->entries[item];
    scalar sum = 0;
    for (int64 first = lane; first < candidates_of(e); first += (int64)AT_ONCE * lanes) {
        int value_index[3 * AT_ONCE];
        scalar values[3 * AT_ONCE];
        EACH_U(AT_ONCE) {
            find_term(value_index + (int64)3 * u, on, with->mode, e, first + (int64)u * lanes);
        }
        await(values, on->work, value_index, 3 * AT_ONCE);
        EACH_U(AT_ONCE) {
            const scalar *term = values + (int64)3 * u;
            sum += value_index[(int64)3 * u] < 0
                       ? 0
                       : mul(quotient(term[0], term[2]), conjugate_if(with->is_hermitian, term[1]));
        }
    }
    return sum;
}

DEVICE void eliminate_end(ITEM_ARGUMENTS, pending_sum pending, scalar sum) {
    publish(
        on->to + pending.target,
        real_if(COMPLEX && with->is_hermitian && on->entries[item].is_pivot, pending.base - sum));
}

/* to[order] -= Σ other[value_index] to[indices], in place and never chained. `diagonals` holds the
 * scales. A pivot of at most a counts as b. */

DEVICE scalar invert_pivot(scalar pivot, double limit, double replacement) {
    return inverse_of(magnitude(pivot) <= limit ? from_real(replacement) : pivot);
}

DEVICE pending_sum subtract_products_begin(ITEM_ARGUMENTS) {
    (void)with;
    const pending_sum pending = {on->to[on->order[item]], from_real(1), on->order[item]};
    return pending;
}

DEVICE scalar subtract_products_share(ITEM_ARGUMENTS, int lane, int lanes) {
    (void)with;
    scalar sum = 0;
    for (int64 at = (int64)on->rowptr[item] + lane; at < on->rowptr[item + 1]; at += lanes) {
        sum = plus_product(sum, on->other[on->value_index[at]], on->to[on->indices[at]]);
    }
    return sum;
}

DEVICE void subtract_products_end(ITEM_ARGUMENTS, pending_sum pending, scalar sum) {
    const int scale = on->diagonals[item];
    const scalar value = pending.base - sum;
    on->to[pending.target] = scale >= 0 ? mul(value, on->to[scale]) : value;
    if (scale < NO_SCALE) {
        on->to[INVERTS_TO(scale)] = invert_pivot(value, with->a, with->b);
    }
}

#endif
