/* Threshold pivoting, which the CPU and every GPU compile from this one text. A rook search finds
 * each pivot inside its diagonal block, and the rows below are tested afterwards. The includer has
 * pivot.h, and defines bit_set and first_of.
 *
 * A 2 × 2 pivot [a b; b c] is made diagonal: its first unknown gives way to the sum or difference
 * of the two, whose pivot is a ± 2b + c. So D stays diagonal, and no update knows of pairs. In a
 * Hermitian matrix only b's real part would count, so the second unknown may be taken times ±i.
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

/* No scaled entry starts above one, so one of this size has grown over many steps. */
#define GROWN_ENTRY 1e6F

/* A sign is 0, ±1, or ±SIGN_I for ±i. */
enum { SIGN_I = 2 };

DEVICE int conjugate_sign(int sign) {
    return COMPLEX && sign % SIGN_I == 0 ? -sign : sign;
}

DEVICE scalar signed_by(int sign, scalar value) {
    return COMPLEX && sign % SIGN_I == 0
               ? scalar_of(-imaginary_part(value), real_part(value)) * ((real)sign / SIGN_I)
               : value * (real)sign;
}

/* In a symmetric block the candidate's row is that of `column` plus `sign` times that of `other`,
 * and its column takes the conjugate sign. In any other block it is the entry in row `other`. */
typedef struct {
    int column;
    int other;
    int sign;
    scalar diagonal; /* of the symmetric candidate before, and its entry in this column */
    scalar link;
} rook_search;

/* An entry of a row or column of the block, among those that are not yet eliminated. */
typedef struct {
    int index;
    scalar value;
} block_entry;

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
                                from_real(0), from_real(0)};
    return search;
}

/* The sign with which the link adds to the two diagonal entries. */
DEVICE int sign_of_pair(scalar diagonals, scalar link, int is_hermitian) {
    if (is_hermitian && size_of_real(imaginary_part(link)) > size_of_real(real_part(link))) {
        return (imaginary_part(link) < 0) == (real_part(diagonals) < 0) ? SIGN_I : -SIGN_I;
    }
    const int agrees = COMPLEX ? real_product(link, diagonals) >= 0
                               : (real_part(link) < 0) == (real_part(diagonals) < 0);
    return agrees ? 1 : -1;
}

/* Both say whether the candidate stands, and otherwise move to a larger entry. NaN stands. */
DEVICE int symmetric_step(rook_search *search, scalar diagonal, block_entry largest,
                          int is_hermitian) {
    const real size = magnitude(largest.value);
    if (search->sign || !(magnitude(diagonal) < BLOCK_THRESHOLD * size)) {
        return 1;
    }
    if (BLOCK_THRESHOLD * size <= magnitude(search->link)) {
        search->sign = sign_of_pair(search->diagonal + diagonal, search->link, is_hermitian);
    } else {
        const rook_search next = {largest.index, search->column, 0, diagonal, largest.value};
        *search = next;
    }
    return 0;
}

DEVICE int unsymmetric_step(rook_search *search, scalar entry, block_entry in_column,
                            block_entry in_row) {
    if (magnitude(entry) < BLOCK_THRESHOLD * magnitude(in_column.value)) {
        search->other = in_column.index;
    } else if (magnitude(entry) < BLOCK_THRESHOLD * magnitude(in_row.value)) {
        search->column = in_row.index;
    } else {
        return 1;
    }
    return 0;
}

/* Completes the record of L's column, with that of U's row where the two differ. A negligible pivot
 * has become huge, and is null if its column and row are negligible too. For any other, the better
 * side bounds one step's growth. Along a chain such steps compound, so then the worse counts. */
DEVICE pivot_record test_pivot(pivot_record lower, pivot_record upper, real scale,
                               real most_growth) {
    const int is_negligible = lower.outcome == PIVOT_PERTURBED;
    const int has_grown =
        lower.growth * lower.size > GROWN_ENTRY || upper.growth * lower.size > GROWN_ENTRY;
    if (is_negligible || has_grown ? upper.growth > lower.growth : upper.growth < lower.growth) {
        lower.growth = upper.growth;
        lower.largest = upper.largest;
    }
    lower.has_failed = (short)(is_negligible ? lower.growth * lower.size > NULL_COLUMN * scale
                                             : lower.growth > most_growth);
    return lower;
}

#endif
