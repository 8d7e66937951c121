/* Gauss-Jordan elimination of a block that one work-group holds in registers: a small front or a
 * diagonal tile. With F11 = L11 D L11ᵀ and W = L11⁻¹, it turns
 *
 *     [F11     ]      [   W                      ]
 *     [F21  F22] into [-L21 W   F22 - L21 D L21ᵀ].
 *
 * Thread (r, c) of a side × side square holds the entries (r + side a, c + side b) with b <= a.
 * `side` and `reach` are constants at every call, so each loop unrolls and no entry is indexed.
 *
 * Here WIDTH is 2 for L D U, whose L and Uᵀ one work-group holds together as its halves.
 *
 * N. J. Higham, "Accuracy and Stability of Numerical Algorithms", 2nd edition, SIAM, 2002,
 * section 14.4. */

enum { MOST_REACH = 8, HALVES = WIDTH, WEIGHT = ENTRY_WEIGHT(HALVES, SCALAR_BYTES) };

typedef scalar held_entries[HALVES][MOST_REACH][MOST_REACH];

/* A round eliminates so many pivots at once, since its barriers and its sharing cost far more than
 * its arithmetic. */
enum { RANK = MANY_REGISTERS && WEIGHT <= 2 ? 4 : 2 };

/* For each pivot of a round there is a line: its row of W, and then its column. After the block's
 * rows, the given lines end with the identity. */
enum { GIVEN, REDUCED, MULTIPLES, LINE_KINDS };

typedef struct {
    scalar found;
    real scale;
    int sign;
} pivot_slot;

typedef struct {
    LOCAL scalar *lines;
    LOCAL pivot_slot *pivots;
    LOCAL unsigned *must_settle;
    int length;
} elimination_memory;

#define ELIMINATION_MEMORY(rows)                                       \
    SHARED scalar lines[LINE_KINDS * HALVES * RANK * ((rows) + RANK)]; \
    SHARED pivot_slot slots[rows];                                     \
    SHARED unsigned must_settle;                                       \
    const elimination_memory memory = {lines, slots, &must_settle, (rows) + RANK}

DEVICE LOCAL scalar *line_of(elimination_memory memory, int kind, int h, int q) {
    return memory.lines + ((kind * HALVES + h) * RANK + q) * memory.length;
}

typedef struct {
    GLOBAL const double *scales;
    GLOBAL const signed char *signs;
    GLOBAL scalar *pivots;
    GLOBAL char *outcomes;
    real threshold;
    real replacement;
    int count;
    int64 n;
    int is_hermitian;
} pivot_block;

#define EACH_HALF(h) UNROLLED for (int h = 0; h < HALVES; h++)
#define EACH_PIVOT(q) UNROLLED for (int q = 0; q < RANK; q++)
#define EACH_BLOCK(a, limit) UNROLLED for (int a = 0; a < MOST_REACH; a++) if (a < (limit))

DEVICE pivot_block pivots_from(GLOBAL const double *scales, GLOBAL const signed char *signs,
                               GLOBAL scalar *pivots, GLOBAL char *outcomes, factor_step step,
                               int column, int count) {
    int64 own = STEP_BATCH_INDEX * HALVES * step.n + column;
    pivot_block block = {scales + own,
                         signs + column,
                         pivots + own,
                         outcomes + own,
                         (real)step.threshold,
                         (real)step.replacement,
                         count,
                         step.n,
                         HALVES == 1 && step.is_hermitian};
    return block;
}

/* Moves what this thread holds of the round's rows and columns to their lines, and leaves the
 * identity's columns in their place. */
DEVICE void share_pivots(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                         int p, int count, LOCAL scalar *given, int length) {
    const int thread = thread_afresh();
    const int r = thread % side;
    const int c = thread / side;
    const int own_row = r - p % side;
    const int own_column = c - p % side;
    EACH_BLOCK(k, reach) {
        /* Given k == p / side, NVIDIA's OpenCL would index by p, and keep the entries in memory. */
        if ((unsigned)(p - side * k) >= (unsigned)side) {
            continue;
        }
        if ((unsigned)own_row < (unsigned)count) {
            EACH_BLOCK(b, k + 1) {
                if (b < k || own_column < 0) {
                    given[own_row * length + c + side * b] = entries[k][b];
                }
            }
        }
        if ((unsigned)own_column < (unsigned)count) {
            EACH_BLOCK(a, reach) {
                if (a > k || (a == k && r >= c)) {
                    given[own_column * length + r + side * a] = entries[a][k];
                    entries[a][k] = from_real(a == k && r == c);
                }
            }
        }
    }
}

/* The round's own block. Under the diagonal of each half, it ends as L and as Uᵀ. */
typedef struct {
    scalar entries[HALVES][RANK][RANK];
    scalar inverses[RANK];
} corner;

/* What it finds past a short round's last pivot is never used. */
DEVICE corner factor_corner(int p, const int settles, pivot_block block,
                            elimination_memory memory) {
    corner own;
    EACH_HALF(h) {
        EACH_PIVOT(q) {
            EACH_PIVOT(k) {
                own.entries[h][q][k] = k <= q ? line_of(memory, GIVEN, h, k)[p + q] : from_real(0);
            }
        }
    }
    EACH_PIVOT(k) {
        LOCAL pivot_slot *slot = &memory.pivots[p + k];
        scalar pivot = real_if(block.is_hermitian, own.entries[0][k][k]);
        if (!thread_afresh()) {
            slot->found = pivot;
        }
        if (settles) {
            settle_pivot(&pivot, slot->scale, slot->sign, block.threshold, block.replacement);
        }
        own.inverses[k] = settles ? inverse_of(pivot) : quick_inverse_of(pivot);
        scalar across[HALVES][RANK];
        EACH_HALF(h) {
            EACH_PIVOT(q) {
                across[h][q] = conjugate_if(block.is_hermitian, own.entries[HALVES - 1 - h][q][k]);
            }
        }
        EACH_HALF(h) {
            EACH_PIVOT(q) {
                if (q > k) {
                    own.entries[h][q][k] = mul(own.entries[h][q][k], own.inverses[k]);
                }
                EACH_PIVOT(j) {
                    if (j > k && j <= q) {
                        own.entries[h][q][j] =
                            minus_product(own.entries[h][q][j], own.entries[h][q][k], across[h][j]);
                    }
                }
            }
        }
    }
    return own;
}

/* One thread eliminates each pivot from the later lines, at one place along them. Past the round's
 * pivots, a reduced line is what the other half multiplies by. */
DEVICE void reduce_lines(int p, int count, const int settles, pivot_block block,
                         elimination_memory memory) {
    const int at = thread_afresh();
    const int is_later = at >= p + count;
    const int inside = is_later ? -1 : at - p;
    scalar line[HALVES][RANK];
    EACH_HALF(h) {
        EACH_PIVOT(q) {
            line[h][q] =
                line_of(memory, GIVEN, h, q)[inside < 0 ? at : memory.length - RANK + inside];
        }
    }
    const corner own = factor_corner(p, settles, block, memory);
    EACH_HALF(h) {
        EACH_PIVOT(q) {
            EACH_PIVOT(k) {
                if (k < q) {
                    const scalar later =
                        conjugate_if(block.is_hermitian, own.entries[HALVES - 1 - h][q][k]);
                    const scalar earlier = own.entries[h][q][k];
                    line[h][q] = minus_product(line[h][q], is_later ? later : earlier, line[h][k]);
                }
            }
            scalar multiple = is_later ? mul(line[h][q], own.inverses[q]) : from_real(0);
            EACH_PIVOT(k) {
                multiple = k > q && inside == k ? own.entries[h][k][q] : multiple;
            }
            line_of(memory, MULTIPLES, h, q)[at] = multiple;
            line_of(memory, REDUCED, is_later ? HALVES - 1 - h : h, q)[at] =
                conjugate_if(block.is_hermitian && is_later, line[h][q]);
        }
    }
}

DEVICE void subtract_pivot(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                           int p, LOCAL const scalar *multiples, LOCAL const scalar *reduced) {
    const int thread = thread_afresh();
    scalar across[MOST_REACH];
    EACH_BLOCK(b, reach) {
        across[b] = reduced[thread / side + side * b];
    }
    EACH_BLOCK(a, reach) {
        if (side * (a + 1) > p) {
            const scalar multiple = multiples[thread % side + side * a];
            EACH_BLOCK(b, a + 1) {
                entries[a][b] = minus_product(entries[a][b], multiple, across[b]);
            }
        }
    }
}

DEVICE void prepare_memory(pivot_block block, elimination_memory memory) {
    const int thread = thread_afresh();
    if (thread < memory.length - RANK) {
        memory.pivots[thread].scale = thread < block.count ? (real)block.scales[thread] : 0;
        memory.pivots[thread].sign = thread < block.count ? block.signs[thread] : 0;
    }
    if (thread < HALVES * RANK * RANK) {
        line_of(memory, GIVEN, 0, thread / RANK)[memory.length - RANK + thread % RANK] =
            from_real(thread / RANK % RANK == thread % RANK);
    }
    if (!thread) {
        *memory.must_settle = 0;
    }
}

/* Says whether a pivot is one that the quick way got wrong. */
DEVICE int store_pivots(pivot_block block, elimination_memory memory) {
    const int thread = thread_afresh();
    if (thread < block.count) {
        const pivot_slot slot = memory.pivots[thread];
        scalar pivot = slot.found;
        const int outcome =
            settle_pivot(&pivot, slot.scale, slot.sign, block.threshold, block.replacement);
        if (is_replaced(outcome) || !has_quick_inverse(pivot)) {
            ATOMIC_MAX(memory.must_settle, 1U);
        }
        EACH_HALF(h) {
            block.pivots[h * block.n + thread] = pivot;
            block.outcomes[h * block.n + thread] = (char)outcome;
        }
    }
    BARRIER();
    return (int)*memory.must_settle;
}

/* Subtracts multiples of each pivot's row from the rows under it, left of the pivot as well as
 * right. The pivots' columns end as [W; -L21 W] and the rest as the Schur complement. A block that
 * `is_padded` continues as the identity, so that every round is whole.
 *
 * Each pivot waits for the one before, so unless it `settles` it takes them as they come, with no
 * branch between them. It returns 0 if that would not do. */
DEVICE int gauss_jordan(held_entries entries, const int side, const int reach, const int is_padded,
                        int settles, pivot_block block, elimination_memory memory) {
    if (!settles) {
        prepare_memory(block, memory);
    }
    const int at_once = is_padded && MANY_REGISTERS ? RANK : 1;
    ROLLED for (int p = 0; p < block.count; p += RANK) {
        const int count = is_padded ? RANK : least(block.count - p, RANK);
        EACH_HALF(h) {
            share_pivots(entries[h], side, reach, p, count, line_of(memory, GIVEN, h, 0),
                         memory.length);
        }
        BARRIER();
        if (THREAD < side * reach && !settles) {
            reduce_lines(p, count, 0, block, memory);
        } else if (THREAD < side * reach) {
            reduce_lines(p, count, 1, block, memory);
        }
        BARRIER();
        ROLLED for (int first = 0; first < count; first += at_once) {
            UNROLLED for (int q = 0; q < at_once; q++) {
                EACH_HALF(h) {
                    subtract_pivot(entries[h], side, reach, p,
                                   line_of(memory, MULTIPLES, h, first + q),
                                   line_of(memory, REDUCED, h, first + q));
                }
            }
        }
    }
    return !store_pivots(block, memory) || settles;
}

DEVICE void add_child(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                      GLOBAL const scalar *contribution, int below, int slots,
                      GLOBAL const int *gather, int size) {
    const int thread = thread_this_once();
    int rows[MOST_REACH];
    EACH_BLOCK(a, reach) {
        int row = thread % side + side * a;
        rows[a] = (row < size ? gather[row] : -1) - slots;
    }
    EACH_BLOCK(b, reach) {
        int own = thread / side + side * b;
        int column = (own < size ? gather[own] : -1) - slots;
        const int start = small_packed_column(below, column);
        EACH_BLOCK(a, reach) {
            if (a >= b) {
                entries[a][b] += column >= 0 && rows[a] >= column
                                     ? read_once(contribution + start + rows[a])
                                     : 0;
            }
        }
        EACH_BLOCK(a, reach) {
            if (a >= b) {
                SETTLE(entries[a][b]);
            }
        }
    }
}

DEVICE void assemble_small(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                           GLOBAL const scalar *factor, GLOBAL const scalar *workspace,
                           GLOBAL const front *fronts, GLOBAL const int *extend_indices,
                           const front *f) {
    const int size = f->pivots + f->below;
    const int thread = thread_this_once();
    EACH_BLOCK(b, reach) {
        int column = thread / side + side * b;
        GLOBAL const scalar *from = factor + f->panel + small_packed_column(size, column);
        EACH_BLOCK(a, reach) {
            int row = thread % side + side * a;
            if (a >= b) {
                entries[a][b] = column < f->pivots && row >= column && row < size ? from[row] : 0;
            }
        }
    }
    ROLLED for (int i = 0; i < f->gathered; i++) {
        GLOBAL const front *child = fronts + f->first_child + i;
        add_child(entries, side, reach, workspace + child->contribution, child->below, child->slots,
                  extend_indices + f->extend_indices + i * size, size);
    }
}

DEVICE void store_small(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                        GLOBAL scalar *factor, GLOBAL scalar *workspace, const front *f) {
    const int size = f->pivots + f->below;
    const int thread = thread_this_once();
    EACH_BLOCK(b, reach) {
        int column = thread / side + side * b;
        GLOBAL scalar *to =
            column < f->pivots
                ? factor + f->panel + small_packed_column(size, column)
                : workspace + f->contribution +
                      (small_packed_column(f->below, column - f->pivots) - f->pivots);
        EACH_BLOCK(a, reach) {
            int row = thread % side + side * a;
            if (a >= b && row >= column && row < size) {
                to[row] = entries[a][b];
            }
        }
    }
}

DEVICE void factor_small(const int side, const int reach, GLOBAL scalar *factor,
                         GLOBAL scalar *workspace, GLOBAL const front *fronts,
                         GLOBAL const int *extend_indices, const front *f, factor_step step,
                         pivot_block block, elimination_memory memory) {
    prefetch_children(f, fronts, extend_indices,
                      workspace + window_shift(step.workspace, STEP_BATCH_INDEX * HALVES),
                      step.workspace.entries, side * side);
    held_entries entries;
    ROLLED for (int settles = 0;; settles++) {
        EACH_HALF(h) {
            assemble_small(entries[h], side, reach,
                           factor + window_shift(step.factor, STEP_BATCH_INDEX * HALVES + h),
                           workspace + window_shift(step.workspace, STEP_BATCH_INDEX * HALVES + h),
                           fronts, extend_indices, f);
        }
        if (gauss_jordan(entries, side, reach, 0, settles, block, memory)) {
            break;
        }
    }
    EACH_HALF(h) {
        store_small(entries[h], side, reach,
                    factor + window_shift(step.factor, STEP_BATCH_INDEX * HALVES + h),
                    workspace + window_shift(step.workspace, STEP_BATCH_INDEX * HALVES + h), f);
    }
}

#define RESIDENT_THREADS(side, reach) ((reach) <= 4 ? 768 : (reach) == 8 && (side) == 8 ? 384 : 512)

#define SHAPED_KERNEL(rows, side, reach)                                                         \
    KERNEL(side *side, RESIDENT_THREADS(side, reach) / (side * side * WEIGHT))                   \
    brt_factor_small_##rows(GLOBAL scalar *factor, GLOBAL scalar *workspace,                     \
                            GLOBAL const front *fronts, GLOBAL const int *extend_indices,        \
                            GLOBAL const int *list, GLOBAL const double *scales,                 \
                            GLOBAL const signed char *signs, GLOBAL scalar *pivots,              \
                            GLOBAL char *outcomes, factor_step step) {                           \
        ELIMINATION_MEMORY(rows <= MOST_SMALL_ROWS(MANY_REGISTERS, WEIGHT) ? rows : 1);          \
        const front f = fronts[list[step.first + GROUP]];                                        \
        AWAIT_EARLIER();                                                                         \
        if (rows <= MOST_SMALL_ROWS(MANY_REGISTERS, WEIGHT)) {                                   \
            factor_small(side, reach, factor, workspace, fronts, extend_indices, &f, step,       \
                         pivots_from(scales, signs, pivots, outcomes, step, f.column, f.pivots), \
                         memory);                                                                \
        }                                                                                        \
    }

#define SMALL_KERNEL(rows)                                        \
    SHAPED_KERNEL(rows, SMALL_SIDE(MANY_REGISTERS, WEIGHT, rows), \
                  (rows / SMALL_SIDE(MANY_REGISTERS, WEIGHT, rows)))

SMALL_CLASSES(SMALL_KERNEL)

KERNEL(THREADS, WEIGHT == 1 ? 3 : 4 / WEIGHT)
brt_factor_diagonal(GLOBAL scalar *factor, GLOBAL const front *fronts,
                    GLOBAL const tile_task *tasks, GLOBAL const double *scales,
                    GLOBAL const signed char *signs, GLOBAL scalar *pivots, GLOBAL char *outcomes,
                    factor_step step) {
    enum { SIDE = 16, REACH = TILE / SIDE };
    ELIMINATION_MEMORY(TILE);
    const tile_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    AWAIT_EARLIER();
    const int start = task.column * TILE;
    const int size = tile_rows(&f, task.column);
    const int64 stride = strip_rows(&f, task.column);
    GLOBAL scalar *tile = factor + (window_shift(step.factor, STEP_BATCH_INDEX * HALVES) +
                                    tiled_index(&f, start, start));
    const pivot_block block =
        pivots_from(scales, signs, pivots, outcomes, step, f.column + start, size);
    held_entries entries;
    ROLLED for (int settles = 0;; settles++) {
        const int thread = thread_this_once();
        EACH_HALF(h) {
            EACH_BLOCK(a, REACH) {
                EACH_BLOCK(b, a + 1) {
                    int row = thread % SIDE + SIDE * a;
                    int column = thread / SIDE + SIDE * b;
                    entries[h][a][b] = row >= column && row < size
                                           ? tile[h * step.factor.entries + row + column * stride]
                                           : from_real(row == column);
                }
            }
        }
        if (gauss_jordan(entries, SIDE, REACH, 1, settles, block, memory)) {
            break;
        }
    }
    const int thread = thread_this_once();
    EACH_HALF(h) {
        EACH_BLOCK(a, REACH) {
            EACH_BLOCK(b, a + 1) {
                int row = thread % SIDE + SIDE * a;
                int column = thread / SIDE + SIDE * b;
                if (row >= column && row < size) {
                    tile[h * step.factor.entries + row + column * stride] = entries[h][a][b];
                }
            }
        }
    }
}
