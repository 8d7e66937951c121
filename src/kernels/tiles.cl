/* Factoring a tiled front F, the extend-add of its entries of M and its children's contribution
 * blocks. Tile (i, j) becomes F_ij - Σ L_ik D_k L_jkᵀ over the strips k before j, and one under a
 * diagonal tile is then scaled to L_ij = F_ij L_jj⁻ᵀ D_j⁻¹.
 *
 * I. S. Duff and J. K. Reid, "The multifrontal solution of indefinite sparse symmetric linear
 * equations", ACM Trans. Math. Softw. 9(3), 1983, 302-325.
 * A. Buttari, J. Langou, J. Kurzak and J. Dongarra, "A class of parallel tiled linear algebra
 * algorithms for multicore architectures", Parallel Computing 35(1), 2009, 38-53. */

/* Adds the children that scatter. A work-group owns one column and takes them in order.
 * They may come in several launches, of which only the first has `from` at 0. */
KERNEL(COLUMN_THREADS, 1)
brt_extend_add(GLOBAL scalar *factor, GLOBAL scalar *workspace, GLOBAL const scalar *children,
               GLOBAL const front *fronts, GLOBAL const int *extend_indices,
               GLOBAL const int *scatter_rowptr, GLOBAL const scatter *scatters,
               GLOBAL const column_task *tasks, factor_step step) {
    const column_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    AWAIT_EARLIER();
    factor += window_shift(step.factor, STEP_BATCH_INDEX);
    workspace += window_shift(step.workspace, STEP_BATCH_INDEX);
    const int is_pivot = task.column < f.pivots;
    GLOBAL scalar *to =
        is_pivot ? factor + (tiled_index(&f, task.column, task.column) - task.column)
                 : workspace +
                       (f.contribution + packed_column(f.below, task.column - f.pivots) - f.pivots);
    const int gap = is_pivot ? padded(f.pivots) - f.pivots : 0;
    for (int row = task.column + THREAD; !is_pivot && !step.from && row < f.pivots + f.below;
         row += COLUMN_THREADS) {
        to[row] = 0;
    }
    const int end = scatter_rowptr[f.scatters + task.column + 1];
    for (int at = scatter_rowptr[f.scatters + task.column]; at < end; at++) {
        const scatter source = scatters[at];
        GLOBAL const front *child = fronts + source.child;
        const int below = child->below;
        const int column = source.slot - child->slots;
        const int64 start = child->handed + packed_column(below, column);
        const int rows = in_window(step.source, start + column) ? below : 0;
        GLOBAL const scalar *from =
            children + (window_shift(step.source, STEP_BATCH_INDEX) + start);
        GLOBAL_BARRIER();
        for (int i = column + THREAD; i < rows; i += COLUMN_THREADS) {
            int row = extend_indices[source.rows + i];
            to[row < f.pivots ? row : row + gap] += from[i];
        }
    }
}

typedef struct {
    GLOBAL scalar *first; /* its entry (0, 0) */
    int64 stride;         /* from its first column to its second */
    int packed;           /* each later column is one entry shorter */
    int rows;
    int columns;
    int on_diagonal;
} tile_view;

DEVICE tile_view view_tile(GLOBAL scalar *factor, GLOBAL scalar *workspace, const front *f,
                           tile_task task) {
    const int row = tile_start(f, task.row);
    const int column = tile_start(f, task.column);
    const int packed = column >= f->pivots;
    tile_view view = {packed ? workspace +
                                   (f->contribution + packed_column(f->below, column - f->pivots) +
                                    row - f->pivots)
                             : factor + tiled_index(f, row, column),
                      packed ? f->below - (column - f->pivots) - 1 : strip_rows(f, task.column),
                      packed,
                      tile_rows(f, task.row),
                      tile_rows(f, task.column),
                      task.row == task.column};
    return view;
}

DEVICE GLOBAL scalar *view_column(const tile_view *view, int column) {
    return view->first + (column * view->stride - (view->packed ? column * (column - 1) / 2 : 0));
}

DEVICE int in_view(const tile_view *view, int row, int column) {
    return row < view->rows && column < view->columns && (!view->on_diagonal || row >= column);
}

DEVICE void store_tile(const tile_view *view, scalar sums[OWN_ROWS][OWN_COLUMNS]) {
    EACH_OWN_COLUMN(b) {
        GLOBAL scalar *to = view_column(view, own_column(b));
        EACH_OWN_ROW(a) {
            if (in_view(view, own_row(a), own_column(b))) {
                to[own_row(a)] = sums[a][b];
            }
        }
    }
}

DEVICE void add_child_to_tile(scalar sums[OWN_ROWS][OWN_COLUMNS], const tile_view *view,
                              GLOBAL const scalar *workspace, GLOBAL const front *child,
                              GLOBAL const int *row_indices, GLOBAL const int *column_indices) {
    const int slots = child->slots;
    const int below = child->below;
    GLOBAL const scalar *contribution = workspace + child->contribution;
    int rows[OWN_ROWS];
    int columns[OWN_COLUMNS];
    EACH_OWN_ROW(a) {
        rows[a] = (own_row(a) < view->rows ? row_indices[own_row(a)] : -1) - slots;
    }
    EACH_OWN_COLUMN(b) {
        columns[b] = (own_column(b) < view->columns ? column_indices[own_column(b)] : -1) - slots;
    }
    EACH_OWN_COLUMN(b) {
        GLOBAL const scalar *from = contribution + packed_column(below, columns[b]);
        EACH_OWN_ROW(a) {
            sums[a][b] += columns[b] >= 0 && rows[a] >= columns[b] ? read_once(from + rows[a]) : 0;
        }
    }
}

/* Subtracts the strips `from` to `to` from a tile. The first update also adds the children. */
KERNEL(TILE_THREADS, RESIDENT_TILES)
brt_update_tiles(GLOBAL scalar *factor, GLOBAL scalar *workspace, GLOBAL const scalar *strips,
                 GLOBAL const front *fronts, GLOBAL const int *extend_indices,
                 GLOBAL const tile_task *tasks, GLOBAL const scalar *pivots, factor_step step) {
    SHARED stage stages[STAGES];
    const tile_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    AWAIT_EARLIER();
    factor += window_shift(step.factor, STEP_BATCH_INDEX);
    workspace += window_shift(step.workspace, STEP_BATCH_INDEX);
    const product p = {strips + window_shift(step.source, STEP_BATCH_INDEX),
                       strips + window_shift(step.source, STEP_BATCH_INDEX ^ step.partner),
                       pivots + STEP_BATCH_INDEX * step.n + f.column,
                       &f,
                       task.row,
                       task.column,
                       step.from * TILE,
                       least(step.to * TILE, f.pivots),
                       step.is_hermitian};
    if (p.from < p.to) {
        start_stage(stages, &p, p.from, 1);
    }
    const tile_view view = view_tile(factor, workspace, &f, task);
    const int is_written = !view.packed || f.scatters >= 0 || step.from;
    scalar sums[OWN_ROWS][OWN_COLUMNS];
    EACH_OWN_COLUMN(b) {
        GLOBAL const scalar *from = view_column(&view, own_column(b));
        EACH_OWN_ROW(a) {
            sums[a][b] =
                is_written && in_view(&view, own_row(a), own_column(b)) ? from[own_row(a)] : 0;
        }
    }
    ROLLED for (int i = 0; i < (step.from ? 0 : f.gathered); i++) {
        GLOBAL const int *gather =
            extend_indices + f.extend_indices + (int64)i * (f.pivots + f.below);
        add_child_to_tile(sums, &view, workspace, fronts + f.first_child + i,
                          gather + tile_start(&f, task.row), gather + tile_start(&f, task.column));
    }
    multiply(sums, &p, stages, 1);
    store_tile(&view, sums);
}

/* L = A Wᵀ D⁻¹ for a tile under its strip's diagonal tile. */
KERNEL(TILE_THREADS, RESIDENT_TILES)
brt_scale_tiles(GLOBAL scalar *factor, GLOBAL const front *fronts, GLOBAL const tile_task *tasks,
                GLOBAL const scalar *pivots, factor_step step) {
    SHARED stage stages[STAGES];
    const tile_task task = tasks[step.first + GROUP];
    const front f = fronts[task.front];
    AWAIT_EARLIER();
    GLOBAL const scalar *partner =
        factor + window_shift(step.factor, STEP_BATCH_INDEX ^ step.partner);
    factor += window_shift(step.factor, STEP_BATCH_INDEX);
    const tile_view view = view_tile(factor, factor, &f, task);
    const int start = task.column * TILE;
    const product p = {factor,
                       partner,
                       pivots + STEP_BATCH_INDEX * step.n + f.column,
                       &f,
                       task.row,
                       task.column,
                       start,
                       start + view.columns,
                       step.is_hermitian};
    start_stage(stages, &p, start, 0);
    scalar inverses[OWN_COLUMNS];
    scalar sums[OWN_ROWS][OWN_COLUMNS];
    EACH_OWN_COLUMN(b) {
        inverses[b] = inverse_of(own_column(b) < view.columns ? p.pivots[start + own_column(b)]
                                                              : from_real(1));
        EACH_OWN_ROW(a) {
            sums[a][b] = 0;
        }
    }
    multiply(sums, &p, stages, 0);
    EACH_OWN_COLUMN(b) {
        EACH_OWN_ROW(a) {
            sums[a][b] = mul(sums[a][b], inverses[b]);
        }
    }
    /* Other threads read these entries while staging. */
    GLOBAL_BARRIER();
    store_tile(&view, sums);
}
