/* Threshold pivoting, which the CPU and every GPU compile from this one text. A rook search finds
 * each pivot inside its diagonal block, and the rows below are tested afterwards. The includer has
 * pivot.h, and defines bit_set and first_of.
 *
 * A 2 × 2 pivot [a b; b c] is made diagonal: its first unknown gives way to the sum or difference
 * of the two, whose pivot is a ± 2b + c. So D stays diagonal, and no update knows of pairs.
 *
 * C. Ashcraft, R. G. Grimes and J. G. Lewis, "Accurate symmetric indefinite linear equation
 * solvers", SIAM J. Matrix Anal. Appl. 20(2), 1998, 513-561.
 * I. S. Duff, J. Hogg and F. Lopez, "A new sparse LDLᵀ solver using a posteriori threshold
 * pivoting", SIAM J. Sci. Comput. 42(2), 2020, C23-C42. */
#ifndef BERTH_KERNELS_THRESHOLD_H
#define BERTH_KERNELS_THRESHOLD_H

/* The least that a pivot may be beside the largest entry in its part of the block. */
#define BLOCK_THRESHOLD ((real)0.25F)

/* Entries this small, beside their scale, are rounding error under a negligible pivot. */
#define NULL_COLUMN (16 * NEGLIGIBLE_PIVOT)

/* In a symmetric block the candidate is column + sign × other, where `other` counts only if `sign`
 * is not 0. In any other block it is the entry in row `other`. */
typedef struct {
    int column;
    int other;
    int sign;
    real diagonal; /* of the symmetric candidate before, and its entry in this column */
    real link;
} rook_search;

/* An entry of a row or column of the block, among those that are not yet eliminated. */
typedef struct {
    int index;
    real value;
} block_entry;

DEVICE real size_of_real(real value) {
    return value < 0 ? -value : value;
}

/* Sets of a block's rows or columns, as bits. */
DEVICE bit_set all_of(int count) {
    return ~(bit_set)0 >> (PIVOT_BLOCK - count);
}

DEVICE bit_set without(bit_set set, int index) {
    return set & ~((bit_set)1 << index);
}

/* The sets hold what is not yet eliminated. The second unknown of a pair is next. */
DEVICE rook_search start_search(rook_search last, bit_set rows_left, bit_set columns_left) {
    const int column = last.sign ? last.other : first_of(columns_left);
    const rook_search search = {column, rows_left >> column & 1 ? column : first_of(rows_left), 0,
                                0, 0};
    return search;
}

/* Both say whether the candidate stands, and otherwise move to a larger entry. NaN stands. */
DEVICE int symmetric_step(rook_search *search, real diagonal, block_entry largest) {
    const real size = size_of_real(largest.value);
    if (search->sign || !(size_of_real(diagonal) < BLOCK_THRESHOLD * size)) {
        return 1;
    }
    if (BLOCK_THRESHOLD * size <= size_of_real(search->link)) {
        search->sign = (search->link < 0) == (search->diagonal + diagonal < 0) ? 1 : -1;
    } else {
        const rook_search next = {largest.index, search->column, 0, diagonal, largest.value};
        *search = next;
    }
    return 0;
}

DEVICE int unsymmetric_step(rook_search *search, real entry, block_entry in_column,
                            block_entry in_row) {
    if (size_of_real(entry) < BLOCK_THRESHOLD * size_of_real(in_column.value)) {
        search->other = in_column.index;
    } else if (size_of_real(entry) < BLOCK_THRESHOLD * size_of_real(in_row.value)) {
        search->column = in_row.index;
    } else {
        return 1;
    }
    return 0;
}

/* Completes the record of L's column, with that of U's row where the two differ. A negligible pivot
 * has become huge, and is null if its column and row are negligible too. */
DEVICE pivot_record test_pivot(pivot_record lower, pivot_record upper, real scale,
                               real most_growth) {
    const int is_negligible = lower.outcome == PIVOT_PERTURBED;
    if (is_negligible ? upper.growth > lower.growth : upper.growth < lower.growth) {
        lower.growth = upper.growth;
        lower.largest = upper.largest;
    }
    lower.has_failed = (short)(is_negligible ? lower.growth * lower.size > NULL_COLUMN * scale
                                             : lower.growth > most_growth);
    return lower;
}

#endif
