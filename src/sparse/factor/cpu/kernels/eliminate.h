/* Factoring a front that has had all its updates. Its rows become those of L D. */
#ifndef BERTH_SPARSE_CPU_KERNELS_ELIMINATE_H
#define BERTH_SPARSE_CPU_KERNELS_ELIMINATE_H

#include "sparse/factor/cpu/kernels/update.h"

/* Columns are eliminated in blocks of two vectors. A block's strip holds its columns of Lᵀ. */
enum { BLOCK = 2 * LANES };

static inline void note_first(int32_t *first, int32_t column) {
    *first = *first < 0 ? column : *first;
}

/* Stores the pivot as the rule leaves it, and returns its inverse. */
static inline scalar accept_pivot(brt_factor_job *job, int32_t column, scalar pivot) {
    const brt_pivot_rule *rule = job->rule;
    brt_pivot_stats *stats = &job->stats;
    int32_t unknown = job->plan->order[column];
    pivot = real_if(job->is_hermitian, pivot);
    int outcome = settle_pivot(&pivot, (real)job->member.scales[unknown],
                               rule->signs ? rule->signs[unknown] : 0, (real)rule->threshold,
                               (real)rule->replacement);
    if (__builtin_expect(outcome != PIVOT_KEPT, 0)) {
        if (job->member.records) {
            job->member.records[column].outcome = (short)outcome;
        }
        stats->regularised += outcome == PIVOT_REGULARISED;
        if (outcome == PIVOT_PERTURBED) {
            stats->perturbed++;
            stats->negative -= real_part(pivot) < 0;
            note_first(&stats->first_perturbed, column);
        } else if (outcome == PIVOT_NOT_FINITE) {
            note_first(&stats->first_not_finite, column);
        } else if (outcome == PIVOT_WRONG_SIGN) {
            note_first(&stats->first_wrong_sign, column);
        } else if (outcome == PIVOT_SMALL) {
            note_first(&stats->first_small, column);
        }
    }
    stats->negative += real_part(pivot) < 0;
    job->member.pivots[column] = pivot;
    return job->member.inverses[column] = inverse_of(pivot);
}

/* Takes the columns before `start` out of the block's columns of some rows, then the block's own.
 */
SPECIALISED void substitute_tile(scalar *const rows[TILE_ROWS], const vector *strip, int start,
                                 int vectors) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    multiply_tile((const scalar *const *)rows, strip, start, vectors, sums);
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = ((vector *)(rows[r] + start))[v] - sums[r][v];
        }
    }
    strip += (int64_t)start * vectors;
    UNROLLED for (int k = 0; k < vectors * LANES - 1; k++) {
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            scalar solved = lane_of(sums[r][k / LANES], k % LANES);
            UNROLLED for (int v = (k + 1) / LANES; v < vectors; v++) {
                sums[r][v] = minus_multiple(sums[r][v], solved, strip[k * vectors + v]);
            }
        }
    }
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            ((vector *)(rows[r] + start))[v] = sums[r][v];
        }
    }
}

APART void substitute_block(scalar *const rows[TILE_ROWS], const vector *strip, int start,
                            int width) {
    if (width - start > LANES) {
        substitute_tile(rows, strip, start, 2);
    } else {
        substitute_tile(rows, strip, start, 1);
    }
}

/* Spare rows repeat the first: a substitution reads all of a tile before it writes any. */
static inline void point_at_rows(const front *panel, int32_t first, int32_t end,
                                 scalar *rows[TILE_ROWS]) {
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        rows[r] = panel->values + (first + r < end ? first + r : first) * panel->stride;
    }
}

/* Brings the block's own square up to date, and starts its strip from the rows of `across`. */
SPECIALISED void prepare_block(const brt_factor_job *job, const front *panel, const front *across,
                               int start, int size, vector *strip) {
    const scalar *lanes[BLOCK];
    int vectors = vectors_for(size);
    int places[TILE_VECTORS] = {start / LANES, start / LANES + 1};
    UNROLLED for (int i = 0; i < BLOCK; i++) {
        lanes[i] = i < size ? across->values + (start + i) * panel->stride : zero_row;
    }
    pack_strip(lanes, job->member.inverses + panel->column, job->is_hermitian, start, vectors,
               strip);
    for (int first = 0; first < size; first += TILE_ROWS) {
        const scalar *rows[TILE_ROWS];
        scalar *targets[TILE_ROWS];
        point_at_rows(panel, start + first, start + size, targets);
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            rows[r] = first + r < size ? targets[r] : zero_row;
        }
        subtract_strips(rows, strip, start, vectors, targets, places, MOST_VECTORS);
    }
}

/* `lines` receives the block's strict upper triangle of Lᵀ, with zeros elsewhere. */
SPECIALISED void eliminate_block(brt_factor_job *job, const front *panel, int start, int size,
                                 int vectors, vector *lines) {
    scalar *square = panel->values + start * panel->stride + start;
    int64_t stride = panel->stride;
    UNROLLED for (int i = 0; i < vectors * LANES; i++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            lines[i * vectors + v] = (vector){0};
        }
    }
    for (int k = 0; k < size; k++, lines += vectors) {
        scalar inverse = accept_pivot(job, panel->column + start + k, square[k * stride + k]);
        for (int i = k + 1; i < size; i++) {
            ((scalar *)lines)[i] =
                mul(conjugate_if(job->is_hermitian, square[i * stride + k]), inverse);
        }
        for (int i = k + 1; i < size; i++) {
            scalar scaled = square[i * stride + k];
            vector *row = (vector *)(square + i * stride);
            UNROLLED for (int v = 0; v < vectors; v++) {
                row[v] = minus_multiple(row[v], scaled, lines[v]);
            }
        }
    }
}

/* The square's rows under a block that has been eliminated. */
static inline void substitute_in_square(const front *panel, const vector *strip, int start) {
    for (int first = start + BLOCK; first < panel->width; first += TILE_ROWS) {
        scalar *rows[TILE_ROWS];
        point_at_rows(panel, first, panel->width, rows);
        substitute_block(rows, strip, start, panel->width);
    }
}

APART void eliminate_square(brt_factor_job *job, const front *panel) {
    vector *strip = (vector *)job->scratch.packed;
    for (int start = 0; start < panel->width; start += BLOCK) {
        int size = panel->width - start < BLOCK ? panel->width - start : BLOCK;
        if (start > 0) {
            prepare_block(job, panel, panel, start, size, strip);
        }
        if (size > LANES) {
            eliminate_block(job, panel, start, size, 2, strip + start * INT64_C(2));
        } else {
            eliminate_block(job, panel, start, size, 1, strip + start);
        }
        substitute_in_square(panel, strip, start);
        strip += (start + BLOCK) * INT64_C(2);
    }
}

/* It writes whole vectors; the next row overwrites the excess. */
static inline scalar *store_row(const scalar *row, const scalar *inverses, int count,
                                scalar *lower) {
    for (int k = 0; k < count; k += LANES) {
        *(vector *)(lower + k) =
            lanewise(*(const vector *)(row + k), *(const vector *)(inverses + k));
    }
    return lower + count;
}

/* Stores an eliminated square, and solves for the rows below it. */
APART void finish_front(const brt_factor_job *job, const front *panel, scalar *lower) {
    int width = panel->width;
    _Alignas(64) scalar inverses[BRT_WIDEST_PANEL];
    ((vector *)inverses)[(width - 1) / LANES] = (vector){0};
    memcpy(inverses, job->member.inverses + panel->column, (size_t)width * sizeof(scalar));
    for (int i = 1; i < width; i++) {
        lower = store_row(panel->values + i * panel->stride, inverses, i, lower);
    }
    int32_t end = width + panel->below;
    for (int32_t first = width; first < end; first += TILE_ROWS) {
        scalar *rows[TILE_ROWS];
        point_at_rows(panel, first, end, rows);
        const vector *strip = (const vector *)job->scratch.packed;
        for (int start = 0; start < width; start += BLOCK) {
            substitute_block(rows, strip, start, width);
            strip += (start + BLOCK) * INT64_C(2);
        }
        for (int r = 0; r < TILE_ROWS && first + r < end; r++) {
            lower = store_row(rows[r], inverses, width, lower);
        }
    }
}

#endif
