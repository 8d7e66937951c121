/* The solves over a bundle of small fronts, each of which is one product with its panel. */

/* A thread's entries of a panel, as many as leave room for four work-groups. */
enum { AHEAD = WIDTH == 1 && SCALAR_BYTES > 8 ? 4 : SPAN };

#define EACH_AHEAD(u) UNROLLED for (int u = 0; u < AHEAD; u++)

/* Short columns of real numbers share their cache lines, which must therefore stay. */
DEVICE scalar read_entry(GLOBAL const scalar *from) {
    return SCALAR_BYTES > 8 ? read_once(from) : *from;
}

/* A thread beyond the bundle's fronts gets one with no rows. */
DEVICE front bundled_front(const solve_arrays *in, solve_task task) {
    const int index = THREAD / task.from;
    front f = in->fronts[in->list[task.front + least(index, task.to - 1)]];
    f.pivots = index < task.to ? f.pivots : 0;
    f.below = index < task.to ? f.below : 0;
    return f;
}

/* A thread for each row. The panel's first entries are asked for before any wait. */
DEVICE void forward_bundle(const solve_arrays *in, solve_task task, LOCAL solve_memory *memory) {
    const front f = bundled_front(in, task);
    const int size = f.pivots + f.below;
    const int at = THREAD & (task.from - 1);
    const int columns = at >= size ? 0 : f.square ? f.pivots : least(f.pivots, at + 1);
    GLOBAL const scalar *panel = in->factor + f.panel + at;
    scalar entries[AHEAD];
    EACH_AHEAD(u) {
        entries[u] = u < columns ? read_entry(panel + small_column(&f, u)) : 0;
    }
    scalar sums[WIDTH];
    clear(sums);
    if (at < size) {
        gather_row(sums, in, &f, at, 0, 1);
    }
    if (at < f.pivots) {
        keep(&memory->each[THREAD], sums, 0, 1);
        clear(sums);
    }
    BARRIER();
    LOCAL const local_row *given = &memory->each[THREAD - at];
    ROLLED for (int first = 0; first < columns; first += AHEAD) {
        EACH_AHEAD(u) {
            if (first + u < columns) {
                add_multiple(sums, entries[u], given + first + u);
            }
        }
        EACH_AHEAD(u) {
            const int j = first + AHEAD + u;
            entries[u] = j < columns ? read_entry(panel + small_column(&f, j)) : 0;
        }
    }
    if (at < size) {
        publish(forward_row(in, &f, at), sums, 0, 1);
    }
}

/* As many threads for each column as the front can spare. */
DEVICE void backward_bundle(const solve_arrays *in, solve_task task, LOCAL solve_memory *memory) {
    const front f = bundled_front(in, task);
    const int size = f.pivots + f.below;
    const int at = THREAD & (task.from - 1);
    const int parts = f.pivots ? least(task.from / f.pivots, 8) : 1;
    const int column = at / parts;
    const int start = column * (1 - f.square) + at % parts;
    const int end = column < f.pivots ? size : 0;
    GLOBAL const scalar *panel = in->factor + f.panel + small_column(&f, column);
    scalar entries[AHEAD];
    EACH_AHEAD(u) {
        entries[u] = start + u * parts < end ? read_entry(panel + start + u * parts) : 0;
    }
    scalar sums[WIDTH];
    clear(sums);
    if (at < f.pivots) {
        divide_y(sums, in, f.column + at, 0, 1);
    } else if (at < size) {
        add_awaited(sums, backward_row(in, &f, at), 0, 1);
    }
    keep(&memory->each[THREAD], sums, 0, 1);
    clear(sums);
    BARRIER();
    LOCAL const local_row *given = &memory->each[THREAD - at];
    ROLLED for (int first = start; first < end; first += AHEAD * parts) {
        EACH_AHEAD(u) {
            if (first + u * parts < end) {
                add_multiple(sums, conjugate_if(in->is_hermitian, entries[u]),
                             given + first + u * parts);
            }
        }
        EACH_AHEAD(u) {
            const int i = first + (AHEAD + u) * parts;
            entries[u] = i < end ? read_entry(panel + i) : 0;
        }
    }
    BARRIER();
    keep(&memory->each[THREAD], sums, 0, 1);
    BARRIER();
    if (column < f.pivots && at % parts == 0) {
        for (int part = 1; part < parts; part++) {
            EACH_SIDE(w) {
                sums[w] += memory->each[THREAD + part].at[w];
            }
        }
        publish(in->x + f.column + column, sums, 0, 1);
    }
}
