/* What the solves over small and tiled fronts share: their arrays, and the sums that give a front
 * its inputs. */

enum {
    PARTS = THREADS / TILE,
    SPAN = TILE / PARTS,
    GATHERS_AT_ONCE = WIDTH == 1 && MANY_REGISTERS ? 2 : 1,
    SCATTERS_AT_ONCE = WIDTH == 1 && MANY_REGISTERS ? 8 : 1
};

typedef struct {
    local_row given[TILE];
    local_row each[THREADS];
    int ticket;
} solve_memory;

typedef struct {
    GLOBAL const scalar *factor;
    GLOBAL const scalar *pivots;
    GLOBAL row *input;
    GLOBAL row *x;
    GLOBAL row *y;
    GLOBAL row *slots;
    GLOBAL const front *fronts;
    GLOBAL const int *list;
    GLOBAL const int *extend_indices;
    GLOBAL const int *scatter_rowptr;
    GLOBAL const scatter *scatters;
    GLOBAL const int *slot_columns;
    int is_hermitian;
} solve_arrays;

DEVICE void clear(scalar *values) {
    EACH_SIDE(w) {
        values[w] = 0;
    }
}

DEVICE void keep(LOCAL local_row *to, const scalar *values, int first, const int step) {
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        to->at[first + w] = values[w];
    }
}

DEVICE void add_multiple(scalar *sums, scalar entry, LOCAL const local_row *given) {
    EACH_SIDE(w) {
        sums[w] = plus_product(sums[w], entry, given->at[w]);
    }
}

/* Their reads overlap. A slot of -1 is none. */
DEVICE void add_slots(scalar *sums, const solve_arrays *in, const int *slots, const int count,
                      int first, const int step) {
    scalar values[SCATTERS_AT_ONCE][WIDTH];
    UNROLLED for (int u = 0; u < count; u++) {
        if (slots[u] >= 0) {
            read_share(values[u], in->slots + slots[u], first, step);
        }
    }
    UNROLLED for (int u = 0; u < count; u++) {
        if (slots[u] >= 0) {
            add_when_written(sums, values[u], in->slots + slots[u], first, step);
        }
    }
}

DEVICE void gather_row(scalar *sums, const solve_arrays *in, const front *f, int at, int first,
                       const int step) {
    const int64 size = f->pivots + f->below;
    GLOBAL const int *gather = in->extend_indices + f->extend_indices + at;
    int next[GATHERS_AT_ONCE];
    UNROLLED for (int u = 0; u < GATHERS_AT_ONCE; u++) {
        next[u] = u < f->gathered ? gather[u * size] : -1;
    }
    if (at < f->pivots) {
        add_awaited(sums, in->input + f->column + at, first, step);
    }
    ROLLED for (int i = 0; i < f->gathered; i += GATHERS_AT_ONCE) {
        int slots[GATHERS_AT_ONCE];
        UNROLLED for (int u = 0; u < GATHERS_AT_ONCE; u++) {
            const int later = i + GATHERS_AT_ONCE + u;
            slots[u] = next[u];
            next[u] = later < f->gathered ? gather[later * size] : -1;
        }
        add_slots(sums, in, slots, GATHERS_AT_ONCE, first, step);
    }
}

/* Adds every `lanes`-th of a row's scatters, of which it may have thousands. */
DEVICE void add_scatters(scalar *sums, const solve_arrays *in, const front *f, int at, int lane,
                         const int lanes, int first) {
    const int end = in->scatter_rowptr[f->scatters + at + 1];
    ROLLED for (int e = in->scatter_rowptr[f->scatters + at] + lane; e < end;
                e += SCATTERS_AT_ONCE * lanes) {
        int slots[SCATTERS_AT_ONCE];
        UNROLLED for (int u = 0; u < SCATTERS_AT_ONCE; u++) {
            slots[u] = e + u * lanes < end ? in->scatters[e + u * lanes].slot : -1;
        }
        add_slots(sums, in, slots, SCATTERS_AT_ONCE, first, PARTS);
    }
}

DEVICE GLOBAL row *forward_row(const solve_arrays *in, const front *f, int at) {
    return at < f->pivots ? in->y + f->column + at : in->slots + f->slots + (at - f->pivots);
}

DEVICE GLOBAL row *backward_row(const solve_arrays *in, const front *f, int at) {
    return in->x + (at < f->pivots ? f->column + at : in->slot_columns[f->slots + at - f->pivots]);
}

DEVICE void divide_y(scalar *values, const solve_arrays *in, int column, int first,
                     const int step) {
    const scalar inverse = inverse_of(in->pivots[column]);
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        values[w] = mul(in->y[column].at[first + w], inverse);
    }
}
