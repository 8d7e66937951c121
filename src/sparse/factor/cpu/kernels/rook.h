/* Choosing a front's pivots. A trial elimination of its square finds them, and the front is then
 * rearranged so that the static kernels take just those. */
#ifndef BERTH_SPARSE_CPU_KERNELS_ROOK_H
#define BERTH_SPARSE_CPU_KERNELS_ROOK_H

#include "sparse/factor/cpu/kernels/eliminate.h"

/* Both triangles, from the front of L and that of Uᵀ, which may be one. */
static inline void copy_square(const front *lower, const front *upper, bool is_hermitian,
                               scalar *square) {
    const int64_t stride = lower->stride;
    memcpy(square, lower->values, (size_t)(lower->width * stride) * sizeof *square);
    for (int64_t i = 0; i < lower->width; i++) {
        for (int64_t j = i + 1; j < lower->width; j++) {
            square[i * stride + j] = conjugate_if(is_hermitian, upper->values[j * stride + i]);
        }
    }
}

/* Most candidates stand, and then it is enough to know that no entry would displace them. */
static inline block_entry largest_of(const scalar *line, bit_set left, scalar pivot) {
    block_entry largest = {0, 0};
    int64_t rivals = 0;
    for (int at = first_of(left), end = PIVOT_BLOCK - __builtin_clzll(left); at < end; at++) {
        rivals += magnitude(pivot) < BLOCK_THRESHOLD * magnitude(line[at]);
    }
    for (bit_set bits = rivals ? left : 0; bits; bits &= bits - 1) {
        const int at = first_of(bits);
        largest =
            magnitude(line[at]) > magnitude(largest.value) ? (block_entry){at, line[at]} : largest;
    }
    return largest;
}

/* Fills the candidate's column and row, and returns its pivot. */
static inline scalar read_candidate(const brt_factor_job *job, const front *shape,
                                    const scalar *square, rook_search search, scalar *column,
                                    scalar *row) {
    const bool is_lu = job->partner;
    const scalar *other = square + search.other * shape->stride;
    const scalar *own = is_lu ? other : square + search.column * shape->stride;
    for (int v = 0, vectors = vectors_for(shape->width); v < vectors; v++) {
        ((vector *)row)[v] =
            plus_multiple(((const vector *)own)[v], signed_by(search.sign, from_real(1)),
                          ((const vector *)other)[v]);
        if (COMPLEX && job->is_hermitian) {
            ((vector *)column)[v] = conjugate_lanes(true, ((vector *)row)[v]);
        }
    }
    for (int64_t i = 0; is_lu && i < shape->width; i++) {
        column[i] = square[i * shape->stride + search.column];
    }
    return real_if(job->is_hermitian,
                   row[search.column] + signed_by(conjugate_sign(search.sign), row[search.other]));
}

/* Says whether any pivot is out of its place. */
static inline bool search_square(const brt_factor_job *job, const front *shape, scalar *square,
                                 brt_interchange *of_rows, brt_interchange *of_columns) {
    const bool is_lu = job->partner;
    const real scale = (real)job->member.scales[0];
    const int64_t vectors = vectors_for(shape->width);
    _Alignas(64) scalar lines[2][PIVOT_BLOCK];
    scalar *row = lines[0];
    scalar *column = lines[is_lu || job->is_hermitian];
    bit_set columns_left = all_of(shape->width);
    bit_set rows_left = columns_left;
    rook_search search = {0};
    bool has_moved = false;
    for (int step = 0; step < shape->width;) {
        scalar pivot = read_candidate(job, shape, square, search, column, row);
        const block_entry in_column = largest_of(column, rows_left, pivot);
        if (!(is_lu ? unsymmetric_step(&search, pivot, in_column,
                                       largest_of(row, columns_left, pivot))
                    : symmetric_step(&search, pivot, in_column, job->is_hermitian))) {
            continue;
        }
        const int own_row = is_lu ? search.other : search.column;
        of_rows[step] = (brt_interchange){own_row, search.other, (int8_t)search.sign};
        of_columns[step] = (brt_interchange){search.column, search.other, (int8_t)search.sign};
        has_moved |= own_row != step || search.column != step || search.sign;
        step++;
        rows_left = without(rows_left, own_row);
        columns_left = without(columns_left, search.column);
        settle_pivot(&pivot, scale, 0, (real)job->rule->threshold, (real)job->rule->replacement);
        const scalar inverse = inverse_of(pivot);
        const int first = columns_left ? first_of(columns_left) / LANES : 0;
        for (bit_set bits = rows_left; bits; bits &= bits - 1) {
            const int i = first_of(bits);
            const scalar multiple = mul(column[i], inverse);
            for (int64_t v = first; v < vectors; v++) {
                vector *entries = (vector *)square + i * vectors + v;
                *entries = minus_multiple(*entries, multiple, ((vector *)row)[v]);
            }
        }
        search = columns_left ? start_search(search, rows_left, columns_left) : search;
    }
    return has_moved;
}

/* The new square's lower triangle, or for Uᵀ that of its transpose. */
static inline void rearrange_square(const front *panel, const scalar *square, bool is_transposed,
                                    const brt_interchange *of_rows,
                                    const brt_interchange *of_columns) {
    const int64_t down = is_transposed ? 1 : panel->stride;
    const int64_t across = is_transposed ? panel->stride : 1;
    scalar line[PIVOT_BLOCK];
    for (int i = 0; i < panel->width; i++) {
        const scalar *own = square + of_rows[i].own * down;
        const scalar *other = square + of_rows[i].other * down;
        for (int j = 0; j < panel->width; j++) {
            line[j] = own[j * across] + signed_by(of_rows[i].sign, other[j * across]);
        }
        brt_interchange_line(true, of_columns, i + 1, line, panel->values + i * panel->stride);
    }
}

static inline void rearrange_below(const front *panel, const brt_interchange *of_columns) {
    int moved[PIVOT_BLOCK];
    int count = 0;
    for (int k = 0; k < panel->width; k++) {
        moved[count] = k;
        count += of_columns[k].own != k || of_columns[k].sign;
    }
    for (int32_t i = panel->width; i < panel->width + panel->below; i++) {
        scalar *row = panel->values + i * panel->stride;
        scalar line[PIVOT_BLOCK];
        for (int m = 0; m < count; m++) {
            brt_interchange_line(true, of_columns + moved[m], 1, row, line + m);
        }
        for (int m = 0; m < count; m++) {
            row[moved[m]] = line[m];
        }
    }
}

/* The fronts are those of L and Uᵀ, or twice that of L. */
APART void choose_pivots(const brt_factor_job *job, const front *lower, const front *upper) {
    brt_interchange *of_rows = job->member.interchanges + lower->column;
    brt_interchange *of_columns =
        job->partner ? job->partner->member.interchanges + lower->column : of_rows;
    scalar *square = job->scratch.packed;
    copy_square(lower, upper, job->is_hermitian, square);
    if (search_square(job, lower, square, of_rows, of_columns)) {
        copy_square(lower, upper, job->is_hermitian, square);
        rearrange_square(lower, square, false, of_rows, of_columns);
        rearrange_below(lower, of_columns);
        if (job->partner) {
            rearrange_square(upper, square, true, of_columns, of_rows);
            rearrange_below(upper, of_rows);
        }
    }
}

#endif
