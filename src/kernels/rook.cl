/* Gauss-Jordan elimination with rook pivoting, of a block that one work-group holds in registers: a
 * small front or a diagonal tile. Its row operations give W, and for LU its column operations V:
 *
 *     W F11 Vᵀ = D,    and the rows below become -F21 Vᵀ D⁻¹ W.
 *
 * Nothing is interchanged. Row k of W belongs to the pivot in column k, whenever that was taken, so
 * W is a full square. Thread (r, c) of a side × side square holds the entries (r + side a,
 * c + side b). WIDTH is 2 for L D U, whose second half is V. */

enum { MOST_REACH = 4, HALVES = WIDTH };

typedef scalar held_square[MOST_REACH][MOST_REACH];

typedef struct {
    held_square entries;
    held_square operations[HALVES];
} held_block;

typedef struct {
    scalar entries[2][PIVOT_BLOCK];
    scalar operations[2][PIVOT_BLOCK];
} line_set;

typedef struct {
    line_set given; /* the candidate's column, and for LU its row or else the column of its pair */
    line_set lines; /* for L and for U, with a pair added up */
    int has_large[2][2]; /* by the round's parity: an entry in the block, and one below it */
} shared_lines;

typedef struct {
    GLOBAL scalar *panel;
    int64 half_stride;
    int64 stride;
    int pivots;
    int size;
    int column; /* of the first pivot, in the factor */
    GLOBAL const int *columns_below;
    real scale;
    GLOBAL scalar *diagonal;
    GLOBAL pivot_record *records;
    int64 n;
    real threshold;
    real replacement;
    int is_hermitian;
    int eliminated;
} block_place;

#define EACH_HALF(h) UNROLLED for (int h = 0; h < HALVES; h++)
#define EACH_HELD(a, row, first) \
    UNROLLED for (int a = 0, row = (first); a < MOST_REACH; a++, row += side) if (a < reach)
#define EACH_HELD_ROW(a, row) EACH_HELD(a, row, thread_afresh() % side)
#define EACH_HELD_COLUMN(b, column) EACH_HELD(b, column, thread_afresh() / side)

DEVICE void share_column(held_square from, const int side, const int reach, int wanted,
                         LOCAL scalar *line) {
    EACH_HELD_COLUMN(b, column) {
        if (column == wanted) {
            EACH_HELD_ROW(a, row) {
                line[row] = from[a][b];
            }
        }
    }
}

DEVICE void share_row(held_square from, const int side, const int reach, int wanted,
                      LOCAL scalar *line) {
    EACH_HELD_ROW(a, row) {
        if (row == wanted) {
            EACH_HELD_COLUMN(b, column) {
                line[column] = from[a][b];
            }
        }
    }
}

DEVICE void share_candidate(held_block *held, const int side, const int reach, rook_search search,
                            LOCAL line_set *lines) {
    share_column(held->entries, side, reach, search.column, lines->entries[0]);
    if (HALVES > 1) {
        share_row(held->entries, side, reach, search.other, lines->entries[1]);
    } else if (search.sign) {
        share_column(held->entries, side, reach, search.other, lines->entries[1]);
    }
    share_row(held->operations[0], side, reach, HALVES > 1 ? search.other : search.column,
              lines->operations[0]);
    if (HALVES > 1 || search.sign) {
        share_row(held->operations[HALVES - 1], side, reach,
                  HALVES > 1 ? search.column : search.other, lines->operations[1]);
    }
}

/* Of the line for L, or with h = 1 that for U. */
DEVICE scalar line_at(LOCAL const scalar lines[2][PIVOT_BLOCK], int sign, int h, int at) {
    return HALVES == 1 && sign ? lines[0][at] + signed_by(sign, lines[1][at]) : lines[h][at];
}

/* Most candidates have no large entry, and then no thread needs to search. */
DEVICE void settle_lines(LOCAL shared_lines *memory, rook_search search, scalar pivot, int rows,
                         const block_place *to, LOCAL int *has_large) {
    const int thread = thread_afresh();
    const int is_below = thread >= to->pivots;
    const int is_negligible = magnitude(pivot) <= NEGLIGIBLE_PIVOT * to->scale;
    const real bound = magnitude(pivot) * (!is_below       ? 1 / BLOCK_THRESHOLD
                                           : is_negligible ? 0
                                                           : HARMLESS_GROWTH);
    EACH_HALF(h) {
        if (thread < rows) {
            const scalar entry =
                line_at(memory->given.entries, conjugate_sign(search.sign), h, thread);
            memory->lines.entries[h][thread] = entry;
            memory->lines.operations[h][thread] =
                line_at(memory->given.operations, search.sign, h, thread);
            if (magnitude(entry) > bound) {
                has_large[is_below] = 1;
            }
        }
    }
}

DEVICE block_entry largest_of(LOCAL const scalar *line, int first, int end, bit_set wanted) {
    block_entry largest = {first, from_real(0)};
    for (int at = first; at < end; at++) {
        if (wanted >> at & 1 && magnitude(line[at]) > magnitude(largest.value)) {
            largest.index = at;
            largest.value = line[at];
        }
    }
    return largest;
}

DEVICE void subtract_product(held_square from, const int side, const int reach, scalar inverse,
                             LOCAL const scalar *down, LOCAL const scalar *across,
                             int is_conjugated) {
    scalar factors[MOST_REACH];
    EACH_HELD_COLUMN(b, column) {
        factors[b] = conjugate_if(is_conjugated, across[column]);
    }
    EACH_HELD_ROW(a, row) {
        const scalar multiple = mul(down[row], inverse);
        EACH_HELD_COLUMN(b, column) {
            from[a][b] = minus_product(from[a][b], multiple, factors[b]);
            SETTLE(from[a][b]);
        }
    }
}

DEVICE void eliminate(held_block *held, const int side, const int reach, scalar inverse,
                      LOCAL const line_set *lines, int is_hermitian) {
    subtract_product(held->entries, side, reach, inverse, lines->entries[0],
                     lines->entries[HALVES - 1], is_hermitian);
    EACH_HALF(h) {
        subtract_product(held->operations[h], side, reach, inverse, lines->entries[h],
                         lines->operations[h], 0);
    }
}

DEVICE void store_pivot(const block_place *to, rook_search search, scalar pivot, int outcome,
                        int has_large, LOCAL const line_set *lines) {
    const int thread = thread_afresh();
    EACH_HALF(h) {
        if (thread < to->pivots) {
            to->panel[h * to->half_stride + search.column + thread * to->stride] =
                lines->operations[h][thread];
        }
    }
    if (thread < HALVES) {
        int end = has_large ? to->size : 0;
        while (end > to->pivots && to->columns_below[end - 1 - to->pivots] >= to->eliminated) {
            end--;
        }
        const block_entry below =
            largest_of(lines->entries[thread], to->pivots, end, all_of(PIVOT_BLOCK));
        const real size = magnitude(below.value);
        const pivot_record record = {(float)magnitude(pivot),
                                     size != 0 ? (float)magnitude(quotient(below.value, pivot)) : 0,
                                     size != 0 ? to->columns_below[below.index - to->pivots] : 0,
                                     to->column +
                                         (HALVES > 1 || search.sign ? search.other : search.column),
                                     (short)outcome,
                                     0};
        to->diagonal[thread * to->n + to->column + search.column] = pivot;
        to->records[thread * to->n + to->column + search.column] = record;
    }
}

/* Each round shares one candidate, and either eliminates it or finds the next. */
DEVICE void eliminate_block(held_block *held, const int side, const int reach,
                            const block_place *to, LOCAL shared_lines *memory) {
    EACH_HELD_ROW(a, row) {
        EACH_HELD_COLUMN(b, column) {
            EACH_HALF(h) {
                held->operations[h][a][b] = from_real(row == column);
            }
        }
    }
    bit_set columns_left = all_of(to->pivots);
    bit_set rows_left = columns_left;
    rook_search search = {0, 0, 0, from_real(0), from_real(0)};
    GLOBAL_BARRIER(); /* the panel has been read */
    ROLLED for (int round = 0; columns_left; round++) {
        LOCAL int *has_large = memory->has_large[round & 1];
        if (THREAD < 2) {
            has_large[THREAD] = 0;
        }
        share_candidate(held, side, reach, search, &memory->given);
        BARRIER();
        const int row = HALVES > 1 ? search.other : search.column;
        const int across = conjugate_sign(search.sign);
        scalar pivot = line_at(memory->given.entries, across, 0, row);
        if (search.sign) {
            pivot +=
                signed_by(search.sign, line_at(memory->given.entries, across, 0, search.other));
        }
        pivot = real_if(to->is_hermitian, pivot);
        settle_lines(memory, search, pivot, side * reach, to, has_large);
        BARRIER();
        const int end = has_large[0] ? to->pivots : 0;
        const block_entry in_column = largest_of(memory->lines.entries[0], 0, end, rows_left);
        const int stands =
            HALVES > 1
                ? unsymmetric_step(&search, pivot, in_column,
                                   largest_of(memory->lines.entries[1], 0, end, columns_left))
                : symmetric_step(&search, pivot, in_column, to->is_hermitian);
        if (stands) {
            const int outcome = settle_pivot(&pivot, to->scale, 0, to->threshold, to->replacement);
            store_pivot(to, search, pivot, outcome, has_large[1], &memory->lines);
            eliminate(held, side, reach, inverse_of(pivot), &memory->lines, to->is_hermitian);
            rows_left = without(rows_left, row);
            columns_left = without(columns_left, search.column);
            search = columns_left ? start_search(search, rows_left, columns_left) : search;
        }
    }
}

/* L holds the lower triangle, and Uᵀ the rest. */
DEVICE int half_of(int row, int column) {
    return HALVES > 1 && row < column;
}

DEVICE void load_block(held_square entries, const int side, const int reach,
                       const block_place *from) {
    EACH_HELD_ROW(a, row) {
        EACH_HELD_COLUMN(b, column) {
            const int low = least(row, column);
            const int high = row + column - low;
            entries[a][b] = low < from->pivots && high < from->size
                                ? from->panel[half_of(row, column) * from->half_stride + high +
                                              low * from->stride]
                                : 0;
            entries[a][b] = conjugate_if(from->is_hermitian && row < column, entries[a][b]);
        }
    }
}

DEVICE void add_child(held_square entries, const int side, const int reach,
                      GLOBAL const scalar *contribution, int64 half_stride,
                      GLOBAL const front *child, GLOBAL const int *gather, int size,
                      int is_hermitian) {
    EACH_HELD_ROW(a, row) {
        const int i = (row < size ? gather[row] : -1) - child->slots;
        EACH_HELD_COLUMN(b, column) {
            const int j = (column < size ? gather[column] : -1) - child->slots;
            const int low = least(i, j);
            const scalar entry = low >= 0
                                     ? contribution[half_of(i, j) * half_stride +
                                                    packed_column(child->below, low) + i + j - low]
                                     : 0;
            entries[a][b] += conjugate_if(is_hermitian && i < j, entry);
        }
    }
}

DEVICE void store_below(held_block *held, const int side, const int reach, const block_place *to,
                        GLOBAL scalar *contribution, int64 half_stride) {
    EACH_HELD_ROW(a, row) {
        EACH_HELD_COLUMN(b, column) {
            EACH_HALF(h) {
                const int i = (h ? column : row) - to->pivots;
                const int j = (h ? row : column) - to->pivots;
                if (j >= 0 && i >= j && i < to->size - to->pivots) {
                    contribution[h * half_stride + packed_column(to->size - to->pivots, j) + i] =
                        held->entries[a][b];
                }
                if (row >= to->pivots && row < to->size && column < to->pivots) {
                    to->panel[h * to->half_stride + row + column * to->stride] =
                        held->operations[h][a][b];
                }
            }
        }
    }
}

#define RESIDENT(side, reach)          \
    ((reach) == 2                      \
         ? (SCALAR_BYTES > 8 ? 6 : 12) \
         : (ENTRY_WEIGHT(HALVES, SCALAR_BYTES) * (reach) > 6 ? 256 : 512) / ((side) * (side)))
#define PIVOT_PARAMETERS                                                              \
    GLOBAL const double *scales, GLOBAL scalar *pivots, GLOBAL pivot_record *records, \
        factor_step step
#define PIVOT_FIELDS                                                                         \
    (real) scales[0], pivots, records, step.n, (real)step.threshold, (real)step.replacement, \
        HALVES == 1 && step.is_hermitian, step.eliminated

#define SHAPED_KERNEL(rows, side_, reach_)                                                         \
    KERNEL(side_ *side_, RESIDENT(side_, reach_))                                                  \
    brt_pivot_small_##rows(GLOBAL scalar *factor, GLOBAL scalar *workspace,                        \
                           GLOBAL const front *fronts, GLOBAL const int *extend_indices,           \
                           GLOBAL const int *list, GLOBAL const int *slot_columns,                 \
                           PIVOT_PARAMETERS) {                                                     \
        SHARED shared_lines memory;                                                                \
        const front f = fronts[list[step.first + GROUP]];                                          \
        const int size = f.pivots + f.below;                                                       \
        const block_place place = {factor + (window_shift(step.factor, 0) + f.panel),              \
                                   step.factor.entries,                                            \
                                   size,                                                           \
                                   f.pivots,                                                       \
                                   size,                                                           \
                                   f.column,                                                       \
                                   slot_columns + f.slots,                                         \
                                   PIVOT_FIELDS};                                                  \
        workspace += window_shift(step.workspace, 0);                                              \
        held_block held;                                                                           \
        load_block(held.entries, side_, reach_, &place);                                           \
        ROLLED for (int i = 0; i < f.gathered; i++) {                                              \
            GLOBAL const front *child = fronts + f.first_child + i;                                \
            add_child(held.entries, side_, reach_, workspace + child->contribution,                \
                      step.workspace.entries, child, extend_indices + f.extend_indices + i * size, \
                      size, place.is_hermitian);                                                   \
        }                                                                                          \
        eliminate_block(&held, side_, reach_, &place, &memory);                                    \
        store_below(&held, side_, reach_, &place, workspace + f.contribution,                      \
                    step.workspace.entries);                                                       \
    }

#define SMALL_KERNEL(rows) SHAPED_KERNEL(rows, PIVOTING_SIDE(rows), (rows / PIVOTING_SIDE(rows)))

PIVOTING_CLASSES(SMALL_KERNEL)

KERNEL(THREADS, 1)
brt_pivot_diagonal(GLOBAL scalar *factor, GLOBAL const front *fronts, GLOBAL const tile_task *tasks,
                   PIVOT_PARAMETERS) {
    enum { SIDE = 16, REACH = TILE / SIDE };
    SHARED shared_lines memory;
    const tile_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    const int start = task.column * TILE;
    const int size = tile_rows(&f, task.column);
    const block_place place = {factor +
                                   (window_shift(step.factor, 0) + tiled_index(&f, start, start)),
                               step.factor.entries,
                               strip_rows(&f, task.column),
                               size,
                               size,
                               f.column + start,
                               0,
                               PIVOT_FIELDS};
    held_block held;
    load_block(held.entries, SIDE, REACH, &place);
    eliminate_block(&held, SIDE, REACH, &place, &memory);
}
