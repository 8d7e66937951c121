/* The solves over a tiled front: forward a tile row for each task, and backward a strip. */

#define TENSOR_SOLVES (TENSOR_CORES && WIDTH > 1 && !COMPLEX)

#define EACH_OF_SPAN(u) UNROLLED for (int u = 0; u < SPAN; u++)
#define EACH_SHARED_SIDE(w) UNROLLED for (int w = 0; w < WIDTH; w += PARTS)

/* PARTS neighbouring threads share each result of a tile: its inputs while they multiply, and its
 * right-hand sides while they read and write. */
DEVICE void load_tile(scalar *entries, const solve_arrays *in, const front *f, int tile, int strip,
                      const int backward) {
    const int result = THREAD / PARTS;
    const int part = THREAD % PARTS;
    const int64 stride = strip_rows(f, strip);
    const int results = tile_rows(f, backward ? strip : tile);
    const int inputs = result < results ? tile_rows(f, backward ? tile : strip) : 0;
    GLOBAL const scalar *from = in->factor + tiled_index(f, tile_start(f, tile), strip * TILE) +
                                (backward ? result * stride + part : result + part * stride);
    EACH_OF_SPAN(u) {
        entries[u] =
            part + u * PARTS < inputs ? read_once(from + u * PARTS * (backward ? 1 : stride)) : 0;
        entries[u] = conjugate_if(backward && in->is_hermitian, entries[u]);
    }
}

/* Starts the task's i-th tile on its way. Complex tiles keep the memory busy without that. */
DEVICE void prefetch_tile(const solve_arrays *in, const front *f, solve_task task, int i,
                          const int backward) {
    const int tile = backward ? task.to - 1 - i : task.tile;
    const int strip = backward ? task.tile : task.from + i;
    const int column = THREAD / PARTS;
    if (WIDTH > 1 || SCALAR_BYTES > 8 || i >= task.to - task.from ||
        column >= tile_rows(f, strip)) {
        return;
    }
    GLOBAL const scalar *from = in->factor + tiled_index(f, tile_start(f, tile), strip * TILE) +
                                (int64)column * strip_rows(f, strip);
    UNROLLED for (int k = 0; k < SPAN * SCALAR_BYTES / PREFETCHED_BYTES; k++) {
        const int at = (THREAD % PARTS + PARTS * k) * (PREFETCHED_BYTES / SCALAR_BYTES);
        if (at < tile_rows(f, tile)) {
            prefetch_to_l2(from + at);
        }
    }
}

DEVICE void share_inputs(const scalar *share, LOCAL solve_memory *memory) {
    if (THREAD % PARTS < WIDTH) {
        keep(&memory->given[THREAD / PARTS], share, THREAD % PARTS, PARTS);
    }
    BARRIER();
}

#if TENSOR_SOLVES

/* The entries already lie as a fragment does, and the sides are numbered so that each result
 * lands in its thread's share. Odd and even inputs keep apart to halve the chain. */
DEVICE void multiply_tile(scalar *sums, const scalar *entries, const scalar *share,
                          LOCAL solve_memory *memory) {
    const int column = THREAD % 32 / PARTS;
    share_inputs(share, memory);
    EACH_OF_SPAN(u) {
        UNROLLED for (int w = 0; w < WIDTH; w += 2 * PARTS) {
            __asm__("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                    : "+d"(sums[w + u % 2]), "+d"(sums[w + PARTS + u % 2])
                    : "d"(entries[u]),
                      "d"(memory->given[THREAD % PARTS + u * PARTS].at[w + column / 2 +
                                                                       column % 2 * PARTS]));
        }
    }
}

DEVICE void add_parts(scalar *share, real sign, const scalar *sums, LOCAL solve_memory *memory) {
    (void)memory;
    EACH_SHARED_SIDE(w) {
        share[w] += sign * (sums[w] + sums[w + 1]);
    }
    BARRIER();
}

#else

DEVICE void multiply_tile(scalar *sums, const scalar *entries, const scalar *share,
                          LOCAL solve_memory *memory) {
    share_inputs(share, memory);
    EACH_OF_SPAN(u) {
        add_multiple(sums, entries[u], &memory->given[THREAD % PARTS + u * PARTS]);
    }
}

DEVICE void add_parts(scalar *share, real sign, const scalar *sums, LOCAL solve_memory *memory) {
    keep(&memory->each[THREAD], sums, 0, 1);
    BARRIER();
    const int part = THREAD % PARTS;
    if (part < WIDTH) {
        EACH_SHARED_SIDE(w) {
            LOCAL const local_row *parts = &memory->each[THREAD - part];
            share[w] += sign * ((parts[0].at[part + w] + parts[1].at[part + w]) +
                                (parts[2].at[part + w] + parts[3].at[part + w]));
        }
    }
}

#endif

DEVICE void solve_tiles(const solve_arrays *in, solve_task task, LOCAL solve_memory *memory,
                        const int backward) {
    const front f = in->fronts[task.front];
    const int result = THREAD / PARTS;
    const int part = THREAD % PARTS;
    const int at = tile_start(&f, task.tile) + result;
    const int has_share = part < WIDTH && result < tile_rows(&f, task.tile);
    GLOBAL row *own = task.kind & TASK_PARTIAL ? in->slots + task.partial + result
                      : backward               ? in->x + f.column + at
                                               : forward_row(in, &f, at);
    scalar inverse[SPAN];
    const int has_room = MANY_REGISTERS || WIDTH == 1;
    if (has_room && task.kind & TASK_ENDS) {
        load_tile(inverse, in, &f, task.tile, task.tile, backward);
    }
    prefetch_tile(in, &f, task, 0, backward);
    scalar share[WIDTH];
    scalar sums[WIDTH];
    clear(share);
    clear(sums);
    if (has_share && !(task.kind & (TASK_STARTS | TASK_PARTIAL))) {
        add_awaited(share, own, part, PARTS);
    } else if (has_share && task.kind & TASK_STARTS && !backward) {
        gather_row(share, in, &f, at, part, PARTS);
    } else if (has_share && task.kind & TASK_STARTS) {
        divide_y(share, in, f.column + at, part, PARTS);
        for (int i = 0; i < task.partials; i++) {
            add_awaited(share, in->slots + task.partial + i * TILE + result, part, PARTS);
        }
    }
    if (!backward && task.kind & TASK_STARTS && f.scatters >= 0 &&
        result < tile_rows(&f, task.tile)) {
        if (WIDTH > 1) {
            add_scatters(share, in, &f, at, 0, 1, part);
        } else {
            /* The threads share the terms, having no sides to share. Their sums are subtracted. */
            add_scatters(sums, in, &f, at, part, PARTS, 0);
            sums[0] = -sums[0];
        }
    }
    ROLLED for (int i = 0; i < task.to - task.from; i++) {
        const int other = backward ? task.to - 1 - i : task.from + i;
        const int input = tile_start(&f, other) + result;
        scalar entries[SPAN];
        load_tile(entries, in, &f, backward ? other : task.tile, backward ? task.tile : other,
                  backward);
        prefetch_tile(in, &f, task, i + 1, backward);
        scalar given[WIDTH];
        clear(given);
        if (part < WIDTH && result < tile_rows(&f, other)) {
            add_awaited(given, backward ? backward_row(in, &f, input) : in->y + f.column + input,
                        part, PARTS);
        }
        BARRIER();
        multiply_tile(sums, entries, given, memory);
    }
    add_parts(share, -1, sums, memory);
    if (task.kind & TASK_ENDS) {
        if (!has_room) {
            load_tile(inverse, in, &f, task.tile, task.tile, backward);
        }
        clear(sums);
        multiply_tile(sums, inverse, share, memory);
        clear(share);
        add_parts(share, 1, sums, memory);
    }
    if (has_share) {
        publish(own, share, part, PARTS);
    }
}

DEVICE void solve_run_of_tiles(const solve_arrays *in, solve_task task, LOCAL solve_memory *memory,
                               const int backward) {
    ROLLED for (int solved = 0; solved <= (CHAINED ? 0 : task.more); solved++) {
        if (!CHAINED) {
            GLOBAL_BARRIER();
            BARRIER();
        }
        solve_tiles(in, task, memory, backward);
        task.tile += backward ? -1 : 1;
        task.from -= backward;
        task.to += !backward;
        task.partial -= task.partials * TILE;
    }
}
