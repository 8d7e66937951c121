/* Products of TILE_ROWS rows, read where they lie, and a packed strip of up to TILE_VECTORS
 * vectors, which the includer defines to suit the registers. */
#ifndef BERTH_SPARSE_CPU_KERNELS_TILES_H
#define BERTH_SPARSE_CPU_KERNELS_TILES_H

#include "sparse/factor/cpu/kernels/vector.h"

enum { TILE_ROWS = 6 };

/* Stands for a row that is absent. */
static const scalar zero_row[BRT_WIDEST_PANEL];

/* Transposes vectors * LANES rows into a strip, and scales its k-th line by scales[k]. */
static inline void pack_strip(const scalar *const *rows, const scalar *scales, bool is_conjugated,
                              int depth, int vectors, vector *strip) {
    for (int v = 0; v < vectors; v++, rows += LANES) {
        const scalar *lanes[LANES];
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] = rows[lane];
        }
        for (int k = 0; k < depth; k++) {
            vector line = {0};
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                line = with_lane(line, lane, lanes[lane][k]);
            }
            strip[k * vectors + v] = multiple_of(scales[k], conjugate_lanes(is_conjugated, line));
        }
    }
}

/* Complex values take their real parts first, which needs no more registers than real ones do. */
SPECIALISED void multiply_tile(const scalar *const rows[TILE_ROWS], const vector *strip, int depth,
                               int vectors, vector sums[TILE_ROWS][TILE_VECTORS]) {
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        UNROLLED for (int v = 0; v < vectors; v++) {
            sums[r][v] = (vector){0};
        }
    }
    for (int64_t k = 0; k < depth; k++, strip += vectors) {
        UNROLLED for (int part = 0; part < COMPONENTS; part++) {
            UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
                real known = ((const real *)rows[r])[COMPONENTS * k + part];
                UNROLLED for (int v = 0; v < vectors; v++) {
                    sums[r][v] += known * (part ? times_i(strip[v]) : strip[v]);
                }
            }
        }
    }
}

/* Vector v of the product is taken from the targets' vector places[v]. */
SPECIALISED void subtract_tile(const scalar *const rows[TILE_ROWS], const vector *strip, int depth,
                               int vectors, scalar *const targets[TILE_ROWS], const int *places) {
    vector sums[TILE_ROWS][TILE_VECTORS];
    multiply_tile(rows, strip, depth, vectors, sums);
    UNROLLED for (int v = 0; v < vectors; v++) {
        int place = places[v];
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            ((vector *)targets[r])[place] -= sums[r][v];
        }
    }
}

/* The same for any number of vectors, packed in strips of TILE_VECTORS and then the rest. Strips
 * wholly past the vector `last_place` are left out. */
APART void subtract_strips(const scalar *const rows[TILE_ROWS], const vector *strip, int depth,
                           int vectors, scalar *const targets[TILE_ROWS], const int *places,
                           int last_place) {
    for (; vectors >= TILE_VECTORS; vectors -= TILE_VECTORS) {
        if (*places > last_place) {
            return;
        }
        subtract_tile(rows, strip, depth, TILE_VECTORS, targets, places);
        strip += (int64_t)depth * TILE_VECTORS;
        places += TILE_VECTORS;
    }
    UNROLLED for (int rest = 1; rest < TILE_VECTORS; rest++) {
        if (vectors == rest) {
            subtract_tile(rows, strip, depth, rest, targets, places);
        }
    }
}

#endif
