/* The product of two tile rows of a front's panel, C -= L_i D L_jᵀ, by one work-group.
 *
 * Each 32 threads own one block of the result, laid out as the tensor cores leave it. The portable
 * loop fills the same entries, so the callers are the same for both.
 *
 * V. Volkov and J. W. Demmel, "Benchmarking GPUs to tune dense linear algebra", Proc. SC08,
 * 2008. */

enum {
    DEPTH = SCALAR_BYTES > 8 ? 8 : 16, /* columns staged at once */
    STAGE_ROW = TILE + 4,              /* spreads a fragment over the banks of local memory */
    STAGES = ASYNC_COPIES ? 2 : 1,
    OWN_ROWS = 4,
    TILE_THREADS = TILE_THREADS_WITH(MANY_REGISTERS),
    OWN_COLUMNS = TILE * TILE / TILE_THREADS / OWN_ROWS,
    RESIDENT_TILES = SCALAR_BYTES > 8 ? 2 : 4
};

typedef struct __attribute__((aligned(16))) {
    scalar left[DEPTH][STAGE_ROW];
    scalar right[DEPTH][STAGE_ROW];
    scalar pivots[DEPTH];
} stage;

typedef struct {
    GLOBAL const scalar *left_factor;
    GLOBAL const scalar *right_factor;
    GLOBAL const scalar *pivots; /* the front's */
    const front *f;
    int left; /* tile rows */
    int right;
    int from; /* columns */
    int to;
    int is_hermitian;
} product;

#define EACH_OWN_ROW(a) UNROLLED for (int a = 0; a < OWN_ROWS; a++)
#define EACH_OWN_COLUMN(b) UNROLLED for (int b = 0; b < OWN_COLUMNS; b++)

DEVICE int own_row(int a) {
    return (THREAD & 32) + THREAD % 32 / 4 + 8 * a;
}

DEVICE int own_column(int b) {
    return THREAD / 64 * 4 * OWN_COLUMNS + THREAD % 4 * 2 + b / 2 * 8 + b % 2;
}

/* Copies `count` values, 1 or 2, or writes zeros. */
DEVICE void start_copy(LOCAL scalar *to, GLOBAL const scalar *from, const int count, int present) {
#if ASYNC_COPIES
    unsigned address = LOCAL_ADDRESS(to);
    UNROLLED for (int i = 0; i < count * COMPONENTS / 2; i++) {
        __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address + 16 * i),
                         "l"(from + i), "r"(present ? 16 : 0));
    }
    if (count * COMPONENTS == 1) {
        __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from),
                         "r"(present ? 8 : 0));
    }
#else
    UNROLLED for (int i = 0; i < count; i++) {
        to[i] = present ? from[i] : 0;
    }
#endif
}

DEVICE void finish_copies(void) {
#if ASYNC_COPIES
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
#endif
    BARRIER();
}

DEVICE void start_stage(LOCAL stage *to, const product *p, int first, const int weighted) {
    const int row = THREAD % 32 * 2;
    const int depth = THREAD / 32;
    const int64 stride = strip_rows(p->f, first / TILE);
    GLOBAL const scalar *left =
        p->left_factor + tiled_index(p->f, tile_start(p->f, p->left), first) + row + depth * stride;
    GLOBAL const scalar *right = p->right_factor +
                                 tiled_index(p->f, tile_start(p->f, p->right), first) + row +
                                 depth * stride;
    const int in_left = row < tile_rows(p->f, p->left);
    const int in_right = row < tile_rows(p->f, p->right);
    UNROLLED for (int k = 0; k < DEPTH; k += TILE_THREADS / 32) {
        int present = first + depth + k < p->to;
        start_copy(&to->left[depth + k][row], left + k * stride, 2, present && in_left);
        start_copy(&to->right[depth + k][row], right + k * stride, 2, present && in_right);
    }
    if (weighted && THREAD < DEPTH) {
        start_copy(&to->pivots[THREAD], p->pivots + first + THREAD, 1, first + THREAD < p->to);
    }
}

#if TENSOR_CORES

DEVICE void multiply_reals(real *upper, real *lower, real first, real second, real right) {
#if NVIDIA_TIER >= 90
    __asm__("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
            "{%0,%1,%2,%3};"
            : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
            : "d"(first), "d"(second), "d"(right));
#else
    __asm__("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(upper[0]), "+d"(upper[1])
            : "d"(first), "d"(right));
    __asm__("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(lower[0]), "+d"(lower[1])
            : "d"(second), "d"(right));
#endif
}

/* A complex product is four real ones. */
DEVICE void multiply_fragments(scalar *upper, scalar *lower, scalar first, scalar second,
                               scalar right) {
#if COMPLEX
    real re[2][2] = {{upper[0].x, upper[1].x}, {lower[0].x, lower[1].x}};
    real im[2][2] = {{upper[0].y, upper[1].y}, {lower[0].y, lower[1].y}};
    multiply_reals(re[0], re[1], first.x, second.x, right.x);
    multiply_reals(im[0], im[1], first.x, second.x, right.y);
    multiply_reals(re[0], re[1], first.y, second.y, -right.y);
    multiply_reals(im[0], im[1], first.y, second.y, right.x);
    UNROLLED for (int i = 0; i < 2; i++) {
        upper[i] = scalar_of(re[0][i], im[0][i]);
        lower[i] = scalar_of(re[1][i], im[1][i]);
    }
#else
    multiply_reals(upper, lower, first, second, right);
#endif
}

DEVICE void multiply_stage(scalar sums[OWN_ROWS][OWN_COLUMNS], LOCAL const stage *from,
                           const int weighted, int is_hermitian) {
    UNROLLED for (int first = 0; first < DEPTH; first += 4) {
        const int k = first + THREAD % 4;
        scalar left[OWN_ROWS];
        EACH_OWN_ROW(a) {
            left[a] = from->left[k][own_row(a)];
        }
        UNROLLED for (int b = 0; b < OWN_COLUMNS; b += 2) {
            scalar right = conjugate_if(is_hermitian,
                                        from->right[k][THREAD / 64 * 32 + THREAD % 32 / 4 + 4 * b]);
            right = weighted ? mul(right, -from->pivots[k]) : right;
            multiply_fragments(&sums[0][b], &sums[1][b], left[0], left[1], right);
            multiply_fragments(&sums[2][b], &sums[3][b], left[2], left[3], right);
        }
    }
}

#else

DEVICE void multiply_stage(scalar sums[OWN_ROWS][OWN_COLUMNS], LOCAL const stage *from,
                           const int weighted, int is_hermitian) {
    _Pragma("unroll 4") for (int k = 0; k < DEPTH; k++) {
        scalar left[OWN_ROWS];
        EACH_OWN_ROW(a) {
            left[a] = from->left[k][own_row(a)];
            left[a] = weighted ? mul(left[a], -from->pivots[k]) : left[a];
        }
        EACH_OWN_COLUMN(b) {
            scalar right = conjugate_if(is_hermitian, from->right[k][own_column(b)]);
            EACH_OWN_ROW(a) {
                sums[a][b] = plus_product(sums[a][b], left[a], right);
            }
        }
    }
}

#endif

/* sums += left rightᵀ, or if weighted, sums -= left D rightᵀ. The first stage has been started. */
DEVICE void multiply(scalar sums[OWN_ROWS][OWN_COLUMNS], const product *p, LOCAL stage *stages,
                     const int weighted) {
    int current = 0;
    ROLLED for (int first = p->from; first < p->to; first += DEPTH) {
        const int more = first + DEPTH < p->to;
        finish_copies();
        if (STAGES > 1 && more) {
            start_stage(&stages[(current + 1) % STAGES], p, first + DEPTH, weighted);
        }
        multiply_stage(sums, &stages[current], weighted, p->is_hermitian);
        current = (current + 1) % STAGES;
        if (STAGES == 1) {
            BARRIER();
            if (more) {
                start_stage(stages, p, first + DEPTH, weighted);
            }
        }
    }
}
