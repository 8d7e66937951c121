/* A task's part in the selected inverse Z. For a panel with the pivots J and the rows B below, let
 * W = L_JJ⁻¹, with its interchanges, and V = -L_BJ W. Then
 *
 *     Z_BJ = Z_BB V,    Z_JJ = Wᵀ D⁻¹ W + Vᵀ Z_BJ,
 *
 * and all of Z_BB lies in later panels. For a Hermitian matrix each transpose is an adjoint.
 *
 * K. Takahashi, J. Fagan and M.-S. Chen, "Formation of a sparse bus impedance matrix and its
 * application to short circuit study", Proc. 8th PICA Conference, 1973, 63-69.
 * L. Lin, C. Yang, J. C. Meza, J. Lu, L. Ying and W. E, "SelInv: an algorithm for selected
 * inversion of a sparse symmetric matrix", ACM Trans. Math. Softw. 37(4), 2011, article 40. */
#ifndef BERTH_SPARSE_CPU_KERNELS_INVERT_H
#define BERTH_SPARSE_CPU_KERNELS_INVERT_H

#include "sparse/factor/cpu/kernels.h"
#include "sparse/factor/cpu/kernels/tiles.h"

#include <string.h>

enum { SIDE = BRT_WIDEST_PANEL, BAND_ROWS = 4 * TILE_ROWS };

/* A matrix that is read where it lies, as it is or transposed. */
typedef struct {
    const scalar *values;
    int64_t down;
    int64_t across;
    bool is_conjugated;
} strided;

/* Rows of whole vectors. */
typedef struct {
    scalar *values;
    int64_t stride;
} row_block;

static inline row_block from_row(row_block block, int64_t row) {
    return (row_block){block.values + row * block.stride, block.stride};
}

SPECIALISED void add_tile(row_block to, strided left, row_block right, int rows, int vectors,
                          int depth) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    int64_t starts[TILE_ROWS];
    const real imaginary_sign = left.is_conjugated ? -1 : 1;
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        starts[r] = r < rows ? r * left.down : 0;
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = (vector){0};
        }
    }
    for (int k = 0; k < depth; k++, left.values += left.across, right.values += right.stride) {
        UNROLLED for (int part = 0; part < COMPONENTS; part++) {
            vector line[TILE_VECTORS];
            UNROLLED for (int v = 0; v < vectors; v++) {
                line[v] = ((const vector *)right.values)[v];
                line[v] = part ? (vector)(imaginary_sign * times_i(line[v])) : line[v];
            }
            UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
                const real known = ((const real *)(left.values + starts[r]))[part];
                UNROLLED for (int v = 0; v < vectors; v++) {
                    sums[r][v] += known * line[v];
                }
            }
        }
    }
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            if (r < rows) {
                ((vector *)(to.values + r * to.stride))[v] += sums[r][v];
            }
        }
    }
}

/* to += left right. */
APART void add_product(row_block to, strided left, row_block right, int32_t rows, int columns,
                       int depth) {
    for (int rest = vectors_for(columns); rest > 0; rest -= TILE_VECTORS) {
        for (int32_t first = 0; first < rows; first += TILE_ROWS) {
            const strided part = {left.values + first * left.down, left.down, left.across,
                                  left.is_conjugated};
            UNROLLED for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
                if (vectors == (rest < TILE_VECTORS ? rest : TILE_VECTORS)) {
                    add_tile(from_row(to, first), part, right, rows - first, vectors, depth);
                }
            }
        }
        to.values += (int64_t)TILE_VECTORS * LANES;
        right.values += (int64_t)TILE_VECTORS * LANES;
    }
}

/* A finished panel of Z, and how far a search of its ascending rows has come. */
typedef struct {
    const scalar *values;
    const int32_t *slots;
    int32_t column;
    int32_t below;
    int32_t next;
    int width;
} later_panel;

static inline later_panel await_panel(const brt_inverse_job *job, int32_t column, int32_t task) {
    const int32_t p = job->panel_of[column];
    const brt_panel *panel = &job->plan->panels[p];
    if (panel->task != task) {
        brt_await(&job->member.signals[panel->task], BRT_TASK_DONE);
    }
    return (later_panel){job->panels + job->starts[p],
                         job->plan->rows + panel->rows,
                         panel->column,
                         brt_panel_below(panel),
                         0,
                         brt_panel_width(panel)};
}

/* Most rows follow the last one, so the search starts there, in steps that scalar. */
SPECIALISED const scalar *find_row(const brt_cpu_plan *plan, later_panel *in, int32_t row) {
    if (row < in->column + in->width) {
        return in->values + (int64_t)(row - in->column) * in->width;
    }
    int32_t at = in->next;
    if (brt_slot_row(plan, in->slots[at]) != row) {
        int32_t step = 1;
        for (; step < in->below - at && brt_slot_row(plan, in->slots[at + step]) <= row;
             step *= 2) {
            at += step;
        }
        while (step /= 2) {
            at +=
                step < in->below - at && brt_slot_row(plan, in->slots[at + step]) <= row ? step : 0;
        }
    }
    in->next = at + 1;
    return in->values + ((int64_t)in->width + at) * in->width;
}

/* The square of Z_BB from the row `top` and the column `left`, which is not right of it. */
static inline void gather_square(const brt_inverse_job *job, const brt_panel *panel, int32_t top,
                                 int32_t left) {
    const int32_t *rows = job->scratch.rows;
    const int32_t bottom = (int32_t)brt_min(top + SIDE, brt_panel_below(panel));
    const int32_t right = (int32_t)brt_min(left + SIDE, brt_panel_below(panel));
    for (int32_t first = left, end = left; first < right; first = end) {
        later_panel source = await_panel(job, rows[first], panel->task);
        while (end < right && rows[end] < source.column + source.width) {
            end++;
        }
        const bool is_run = end - first >= LANES && rows[end - 1] - rows[first] == end - 1 - first;
        for (int32_t i = top > first ? top : first; i < bottom; i++) {
            const scalar *from = find_row(job->plan, &source, rows[i]);
            scalar *to = job->scratch.square + (int64_t)(i - top) * BRT_SQUARE_STRIDE;
            if (is_run) {
                memcpy(to + (first - left), from + (rows[first] - source.column),
                       (size_t)(end - first) * sizeof *to);
            }
            for (int32_t k = first; !is_run && k < end; k++) {
                to[k - left] = from[rows[k] - source.column];
            }
            for (int32_t k = first; top == left && i >= end && k < end; k++) {
                job->scratch.square[(int64_t)(k - left) * BRT_SQUARE_STRIDE + i - top] =
                    conjugate_if(job->is_hermitian, to[k - left]);
            }
        }
    }
}

/* The farthest columns come first, so a panel overlaps in time with those just above it. */
static inline void multiply_by_later(const brt_inverse_job *job, const brt_panel *panel,
                                     row_block v, row_block z) {
    const int32_t below = brt_panel_below(panel);
    const int width = brt_panel_width(panel);
    const strided square = {job->scratch.square, BRT_SQUARE_STRIDE, 1, false};
    const strided transpose = {job->scratch.square, 1, BRT_SQUARE_STRIDE, job->is_hermitian};
    for (int32_t left = (int32_t)brt_round_up(below, SIDE) - SIDE; left >= 0; left -= SIDE) {
        const int columns = (int)brt_min(SIDE, below - left);
        for (int32_t top = left; top < below; top += SIDE) {
            const int rows = (int)brt_min(SIDE, below - top);
            gather_square(job, panel, top, left);
            add_product(from_row(z, top), square, from_row(v, left), rows, width, columns);
            if (top > left) {
                add_product(from_row(z, left), transpose, from_row(v, top), columns, width, rows);
            }
        }
    }
}

/* Fills cleared rows with W. It is triangular unless there are interchanges. */
static inline void invert_triangle(const brt_cpu_member *member, const brt_panel *panel,
                                   row_block w) {
    const int width = brt_panel_width(panel);
    const brt_interchange *taken = member->interchanges;
    for (int i = 0; i < width; i++) {
        const scalar *lower = member->lower + panel->values + brt_triangle(i);
        scalar *row = from_row(w, i).values;
        row[taken ? taken[panel->column + i].own : i] = 1;
        if (taken && taken[panel->column + i].sign) {
            row[taken[panel->column + i].other] = signed_by(taken[panel->column + i].sign, 1);
        }
        for (int v = 0; v < vectors_for(taken ? width : i); v++) {
            vector sum = ((vector *)row)[v];
            for (int k = taken ? 0 : v * LANES; k < i; k++) {
                sum = minus_multiple(sum, lower[k], ((const vector *)from_row(w, k).values)[v]);
            }
            ((vector *)row)[v] = sum;
        }
    }
}

static inline void scale_rows(row_block from, const scalar *scales, int width, row_block to) {
    for (int i = 0; i < width; i++) {
        for (int v = 0; v < vectors_for(width); v++) {
            ((vector *)from_row(to, i).values)[v] =
                multiple_of(scales ? scales[i] : -1, ((const vector *)from_row(from, i).values)[v]);
        }
    }
}

/* The lower triangle of xᵀ y, in the scratch square. */
static inline row_block multiply_columns(const brt_inverse_job *job, row_block x, row_block y,
                                         int width, int32_t rows) {
    const row_block square = {job->scratch.square, x.stride};
    memset(square.values, 0, (size_t)(width * square.stride) * sizeof(scalar));
    for (int32_t first = 0; first < rows; first += SIDE) {
        for (int band = 0; band < width; band += BAND_ROWS) {
            const int end = (int)brt_min(band + BAND_ROWS, width);
            add_product(from_row(square, band),
                        (strided){from_row(x, first).values + band, 1, x.stride, job->is_hermitian},
                        from_row(y, first), end - band, end, (int)brt_min(SIDE, rows - first));
        }
    }
    return square;
}

/* x is W above V, and y is D⁻¹ W above Z_BJ. */
APART void invert_panel(const brt_inverse_job *job, const brt_panel *panel, scalar *z) {
    const int width = brt_panel_width(panel);
    const int32_t below = brt_panel_below(panel);
    const int64_t stride = (int64_t)vectors_for(width) * LANES;
    const row_block x = {job->scratch.x, stride};
    const row_block y = {job->scratch.y, stride};
    memset(x.values, 0, (size_t)((width + below) * stride) * sizeof(scalar));
    memset(from_row(y, width).values, 0, (size_t)(below * stride) * sizeof(scalar));
    invert_triangle(&job->member, panel, x);
    scale_rows(x, NULL, width, y);
    const scalar *lower = job->member.lower + panel->values + brt_triangle(width);
    const int band = job->member.interchanges ? width : TILE_VECTORS * LANES;
    for (int first = 0; first < width; first += band) {
        add_product((row_block){from_row(x, width).values + first, stride},
                    (strided){lower + first, width, 1, false},
                    (row_block){from_row(y, first).values + first, stride}, below,
                    (int)brt_min(band, width - first), width - first);
    }
    scale_rows(x, job->member.inverses + panel->column, width, y);
    multiply_by_later(job, panel, from_row(x, width), from_row(y, width));
    const row_block square = multiply_columns(job, x, y, width, width + below);
    for (int64_t i = 0; i < width; i++) {
        for (int64_t j = 0; j < i; j++) {
            z[i * width + j] = square.values[i * stride + j];
            z[j * width + i] = conjugate_if(job->is_hermitian, z[i * width + j]);
        }
        z[i * width + i] = real_if(job->is_hermitian, square.values[i * stride + i]);
    }
    for (int64_t i = width; i < width + below; i++) {
        memcpy(z + i * width, from_row(y, i).values, (size_t)width * sizeof *z);
    }
}

static inline void invert_column(const brt_inverse_job *job, const brt_panel *panel, scalar *z) {
    const int32_t below = brt_panel_below(panel);
    const int32_t *rows = job->scratch.rows;
    const scalar *lower = job->member.lower + panel->values;
    scalar *column = z + 1;
    for (int32_t k = below - 1; k >= 0; k--) {
        later_panel source = await_panel(job, rows[k], panel->task);
        const int at = rows[k] - source.column;
        scalar sum = mul(find_row(job->plan, &source, rows[k])[at], lower[k]);
        for (int32_t i = k + 1; i < below; i++) {
            const scalar entry = find_row(job->plan, &source, rows[i])[at];
            column[i] = minus_product(column[i], entry, lower[k]);
            sum = plus_product(sum, conjugate_if(job->is_hermitian, entry), lower[i]);
        }
        column[k] = -sum;
    }
    scalar diagonal = job->member.inverses[panel->column];
    for (int32_t i = 0; i < below; i++) {
        diagonal = minus_product(diagonal, conjugate_if(job->is_hermitian, lower[i]), column[i]);
    }
    *z = real_if(job->is_hermitian, diagonal);
}

static inline void invert_task(const brt_inverse_job *job, int32_t task) {
    const brt_cpu_plan *plan = job->plan;
    int32_t *positions = job->scratch.positions;
    for (int32_t p = plan->tasks[task + 1].panel - 1; p >= plan->tasks[task].panel; p--) {
        const brt_panel *panel = &plan->panels[p];
        const int width = brt_panel_width(panel);
        scalar *z = job->panels + job->starts[p];
        for (int k = 0; k < width; k++) {
            positions[panel->column + k] = k;
        }
        for (int32_t i = 0; i < brt_panel_below(panel); i++) {
            job->scratch.rows[i] = brt_slot_row(plan, plan->rows[panel->rows + i]);
            positions[job->scratch.rows[i]] = width + i;
        }
        if (width == 1) {
            invert_column(job, panel, z);
        } else {
            invert_panel(job, panel, z);
        }
        for (int k = 0; k < width; k++) {
            const int32_t *starts = plan->input_starts + panel->column + k;
            for (const brt_input *input = plan->inputs + starts[0];
                 input < plan->inputs + starts[1]; input++) {
                const bool is_mirrored = COMPLEX && job->is_hermitian &&
                                         plan->order[input->row] < plan->order[panel->column + k];
                job->results[input->entry] = to_wide(
                    conjugate_if(is_mirrored, z[(int64_t)positions[input->row] * width + k]));
            }
        }
    }
}

#endif
