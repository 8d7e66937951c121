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

typedef struct {
    scalar lines[2][HALVES][SMALL_FRONT + 1]; /* the pivot's row and column, then its inverse */
    real scales[SMALL_FRONT];
    int signs[SMALL_FRONT];
} elimination_memory;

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

/* Moves what this thread holds of pivot p's row and column to `line`, and returns its diagonal. */
DEVICE scalar share_pivot(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                          int p, LOCAL scalar *line) {
    const int thread = thread_afresh();
    const int r = thread % side;
    const int c = thread / side;
    const int holds_row = r == p % side;
    const int holds_column = c == p % side;
    scalar pivot = 0;
    EACH_BLOCK(k, reach) {
        /* Given k == p / side, NVIDIA's OpenCL would index by p, and keep the entries in memory. */
        if ((unsigned)(p - side * k) >= (unsigned)side) {
            continue;
        }
        EACH_BLOCK(a, reach) {
            if (a >= k && holds_column && r + side * a > p) {
                line[r + side * a] = entries[a][k];
                entries[a][k] = 0;
            }
            if (a <= k && holds_row && c + side * a < p) {
                line[c + side * a] = entries[k][a];
            }
        }
        pivot = entries[k][k];
        entries[k][k] = holds_row && holds_column ? from_real(1) : pivot;
    }
    return pivot;
}

DEVICE void subtract_pivot(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                           int p, LOCAL const scalar *line, LOCAL const scalar *partner,
                           int is_hermitian) {
    const int thread = thread_afresh();
    const int r = thread % side;
    const int c = thread / side;
    const scalar inverse = line[SMALL_FRONT];
    scalar across[MOST_REACH];
    EACH_BLOCK(b, reach) {
        const int is_later = c + side * b > p;
        across[b] =
            conjugate_if(is_hermitian && is_later, (is_later ? partner : line)[c + side * b]);
    }
    EACH_BLOCK(a, reach) {
        if (a >= p / side) {
            scalar multiple = r + side * a > p ? mul(line[r + side * a], inverse) : 0;
            EACH_BLOCK(b, a + 1) {
                entries[a][b] = minus_product(entries[a][b], multiple, across[b]);
            }
        }
    }
}

/* Subtracts multiples of each pivot's row from the rows under it, left of the pivot as well as
 * right. The pivots' columns end as [W; -L21 W] and the rest as the Schur complement. */
DEVICE void gauss_jordan(held_entries entries, const int side, const int reach, pivot_block block,
                         LOCAL elimination_memory *memory) {
    if (THREAD < block.count) {
        memory->scales[THREAD] = (real)block.scales[THREAD];
        memory->signs[THREAD] = block.signs[THREAD];
    }
    BARRIER();
    ROLLED for (int p = 0; p < block.count; p++) {
        scalar pivot = 0;
        EACH_HALF(h) {
            pivot = share_pivot(entries[h], side, reach, p, memory->lines[p & 1][h]);
        }
        if (THREAD == p % side * (side + 1)) {
            pivot = real_if(block.is_hermitian, pivot);
            int outcome = settle_pivot(&pivot, memory->scales[p], memory->signs[p], block.threshold,
                                       block.replacement);
            EACH_HALF(h) {
                memory->lines[p & 1][h][p] = from_real(1);
                memory->lines[p & 1][h][SMALL_FRONT] = inverse_of(pivot);
                block.pivots[h * block.n + p] = pivot;
                block.outcomes[h * block.n + p] = (char)outcome;
            }
        }
        BARRIER();
        EACH_HALF(h) {
            subtract_pivot(entries[h], side, reach, p, memory->lines[p & 1][h],
                           memory->lines[p & 1][HALVES - 1 - h], block.is_hermitian);
        }
    }
}

DEVICE void add_child(scalar entries[MOST_REACH][MOST_REACH], const int side, const int reach,
                      GLOBAL const scalar *contribution, int below, int slots,
                      GLOBAL const int *gather, int size) {
    int rows[MOST_REACH];
    EACH_BLOCK(a, reach) {
        int row = THREAD % side + side * a;
        rows[a] = (row < size ? gather[row] : -1) - slots;
    }
    EACH_BLOCK(b, reach) {
        int own = THREAD / side + side * b;
        int column = (own < size ? gather[own] : -1) - slots;
        GLOBAL const scalar *from = contribution + packed_column(below, column);
        EACH_BLOCK(a, reach) {
            if (a >= b) {
                entries[a][b] += column >= 0 && rows[a] >= column ? from[rows[a]] : 0;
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
    EACH_BLOCK(b, reach) {
        int column = THREAD / side + side * b;
        GLOBAL const scalar *from = factor + f->panel + (int)packed_column(size, column);
        EACH_BLOCK(a, reach) {
            int row = THREAD % side + side * a;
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
    const int thread = thread_afresh();
    EACH_BLOCK(b, reach) {
        int column = thread / side + side * b;
        GLOBAL scalar *to =
            column < f->pivots ? factor + f->panel + (int)packed_column(size, column)
                               : workspace + f->contribution +
                                     ((int)packed_column(f->below, column - f->pivots) - f->pivots);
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
                         pivot_block block, LOCAL elimination_memory *memory) {
    held_entries entries;
    EACH_HALF(h) {
        assemble_small(entries[h], side, reach,
                       factor + window_shift(step.factor, STEP_BATCH_INDEX * HALVES + h),
                       workspace + window_shift(step.workspace, STEP_BATCH_INDEX * HALVES + h),
                       fronts, extend_indices, f);
    }
    gauss_jordan(entries, side, reach, block, memory);
    EACH_HALF(h) {
        store_small(entries[h], side, reach,
                    factor + window_shift(step.factor, STEP_BATCH_INDEX * HALVES + h),
                    workspace + window_shift(step.workspace, STEP_BATCH_INDEX * HALVES + h), f);
    }
}

#define SHAPED_KERNEL(rows, side, reach)                                                         \
    KERNEL(side *side, (reach <= 4 ? 1024 : reach <= 6 ? 640 : 512) / (side * side * WEIGHT))    \
    brt_factor_small_##rows(GLOBAL scalar *factor, GLOBAL scalar *workspace,                     \
                            GLOBAL const front *fronts, GLOBAL const int *extend_indices,        \
                            GLOBAL const int *list, GLOBAL const double *scales,                 \
                            GLOBAL const signed char *signs, GLOBAL scalar *pivots,              \
                            GLOBAL char *outcomes, factor_step step) {                           \
        SHARED elimination_memory memory;                                                        \
        const front f = fronts[list[step.first + GROUP]];                                        \
        if (rows <= MOST_SMALL_ROWS(MANY_REGISTERS, WEIGHT)) {                                   \
            factor_small(side, reach, factor, workspace, fronts, extend_indices, &f, step,       \
                         pivots_from(scales, signs, pivots, outcomes, step, f.column, f.pivots), \
                         &memory);                                                               \
        }                                                                                        \
    }

#define SMALL_KERNEL(rows)                                        \
    SHAPED_KERNEL(rows, SMALL_SIDE(MANY_REGISTERS, WEIGHT, rows), \
                  (rows / SMALL_SIDE(MANY_REGISTERS, WEIGHT, rows)))

SMALL_CLASSES(SMALL_KERNEL)

KERNEL(THREADS, 4 / WEIGHT)
brt_factor_diagonal(GLOBAL scalar *factor, GLOBAL const front *fronts,
                    GLOBAL const tile_task *tasks, GLOBAL const double *scales,
                    GLOBAL const signed char *signs, GLOBAL scalar *pivots, GLOBAL char *outcomes,
                    factor_step step) {
    enum { SIDE = 16, REACH = TILE / SIDE };
    SHARED elimination_memory memory;
    const tile_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    const int start = task.column * TILE;
    const int size = tile_rows(&f, task.column);
    const int64 stride = strip_rows(&f, task.column);
    GLOBAL scalar *tile = factor + (window_shift(step.factor, STEP_BATCH_INDEX * HALVES) +
                                    tiled_index(&f, start, start));
    held_entries entries;
    EACH_HALF(h) {
        EACH_BLOCK(a, REACH) {
            EACH_BLOCK(b, a + 1) {
                int row = THREAD % SIDE + SIDE * a;
                int column = THREAD / SIDE + SIDE * b;
                entries[h][a][b] = row >= column && row < size
                                       ? tile[h * step.factor.entries + row + column * stride]
                                       : 0;
            }
        }
    }
    gauss_jordan(entries, SIDE, REACH,
                 pivots_from(scales, signs, pivots, outcomes, step, f.column + start, size),
                 &memory);
    EACH_HALF(h) {
        EACH_BLOCK(a, REACH) {
            EACH_BLOCK(b, a + 1) {
                int row = THREAD % SIDE + SIDE * a;
                int column = THREAD / SIDE + SIDE * b;
                if (row >= column && row < size) {
                    tile[h * step.factor.entries + row + column * stride] = entries[h][a][b];
                }
            }
        }
    }
}
