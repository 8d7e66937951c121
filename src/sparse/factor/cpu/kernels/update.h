/* front -= L D Lᵀ, for the rows of one earlier panel. */
#ifndef BERTH_SPARSE_CPU_KERNELS_UPDATE_H
#define BERTH_SPARSE_CPU_KERNELS_UPDATE_H

#include "sparse/factor/cpu/kernels/tiles.h"

#include <string.h>

enum { MOST_VECTORS = BRT_WIDEST_PANEL / LANES };

/* The panel being factored, by rows of whole vectors: its square, then the rows below. */
typedef struct {
    scalar *values;
    int64_t stride;
    int32_t column;
    int width;
    int32_t below;
} front;

/* The part of an earlier panel from its first row in the front on. */
typedef struct {
    const scalar *values;
    const scalar *across; /* the same rows of the right-hand factor: of L again, or of Uᵀ */
    const scalar *pivots;
    const int32_t *slots;
    int32_t rows;
    int width;
} update_source;

static inline update_source await_source(const brt_factor_job *job, brt_update update,
                                         int32_t task) {
    const brt_panel *panel = &job->plan->panels[update.source];
    if (__builtin_expect(panel->task != task, 0)) {
        brt_await(&job->member.signals[panel->task], BRT_TASK_DONE);
    }
    int width = brt_panel_width(panel);
    const scalar *values =
        job->member.lower + panel->values + brt_triangle(width) + (int64_t)update.offset * width;
    return (update_source){.values = values,
                           .across = values,
                           .pivots = job->member.pivots + panel->column,
                           .slots = job->plan->rows + panel->rows + update.offset,
                           .rows = brt_panel_below(panel) - update.offset,
                           .width = width};
}

static inline int32_t position_of(const brt_factor_job *job, int32_t slot) {
    return job->scratch.positions[brt_slot_row(job->plan, slot)];
}

/* An outer product, too small to be worth packing. */
static inline void subtract_column(const brt_factor_job *job, const update_source *source,
                                   const front *target) {
    int columns[BRT_WIDEST_PANEL];
    int count = 0;
    scalar pivot = *source->pivots;
    for (int32_t i = 0; i < source->rows; i++) {
        int32_t position = position_of(job, source->slots[i]);
        if (position < target->width) {
            columns[count++] = position;
        }
        scalar *row = target->values + position * target->stride;
        scalar scaled = mul(source->values[i], pivot);
        for (int j = 0; j < count; j++) {
            row[columns[j]] = minus_product(row[columns[j]], scaled,
                                            conjugate_if(job->is_hermitian, source->across[j]));
        }
    }
}

/* How the columns of an update map to the lanes of its strips. */
typedef struct {
    int count;
    int columns[BRT_WIDEST_PANEL]; /* in the front */
    bool direct;                   /* each lane lies where it does in the front */
    int vectors;
    int places[MOST_VECTORS];
} lane_map;

/* Lanes that match the front's let whole vectors be subtracted, but multiply zeros in the gaps.
 * Where that costs more, the columns are packed close and their products scattered. */
static inline void map_lanes(const brt_factor_job *job, const update_source *source,
                             const front *target, lane_map *map) {
    int count = 0;
    int vectors = 0;
    for (int last = -1; count < source->rows; count++) {
        int32_t position = position_of(job, source->slots[count]);
        if (position >= target->width) {
            break;
        }
        map->columns[count] = position;
        vectors += position / LANES != last;
        last = position / LANES;
        map->places[vectors - 1] = last;
    }
    int close = vectors_for(count);
    map->count = count;
    map->direct = (vectors - close) * (source->width + 3) <= 3 * count + 4;
    map->vectors = map->direct ? vectors : close;
    for (int v = 0; !map->direct && v < close; v++) {
        map->places[v] = v;
    }
}

static inline void pack_update(const update_source *source, bool is_hermitian, const lane_map *map,
                               vector *packed) {
    for (int first = 0, j = 0; first < map->vectors; first += TILE_VECTORS) {
        const scalar *rows[TILE_VECTORS * LANES];
        int vectors = map->vectors - first < TILE_VECTORS ? map->vectors - first : TILE_VECTORS;
        UNROLLED for (int lane = 0; lane < TILE_VECTORS * LANES; lane++) {
            rows[lane] = zero_row;
        }
        for (int v = 0; v < vectors; v++) {
            int start = map->places[first + v] * LANES;
            for (; j < map->count; j++) {
                int lane = (map->direct ? map->columns[j] : j) - start;
                if (lane >= LANES) {
                    break;
                }
                rows[v * LANES + lane] = source->across + (int64_t)j * source->width;
            }
        }
        pack_strip(rows, source->pivots, is_hermitian, source->width, vectors,
                   packed + (int64_t)first * source->width);
    }
}

static inline void subtract_scattered(const scalar *const rows[TILE_ROWS], const vector *packed,
                                      int depth, const lane_map *map, int count,
                                      scalar *const targets[TILE_ROWS]) {
    _Alignas(64) scalar products[TILE_ROWS][BRT_WIDEST_PANEL];
    scalar *lines[TILE_ROWS];
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
        lines[r] = products[r];
    }
    for (int v = 0; v < map->vectors; v++) {
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            ((vector *)products[r])[v] = (vector){0};
        }
    }
    subtract_strips(rows, packed, depth, map->vectors, lines, map->places, (count - 1) / LANES);
    for (int j = 0; j < count; j++) {
        int column = map->columns[j];
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            targets[r][column] += products[r][j];
        }
    }
}

APART void subtract_panel(const brt_factor_job *job, const update_source *source,
                          const front *target) {
    lane_map map;
    vector *packed = (vector *)job->scratch.packed;
    map_lanes(job, source, target, &map);
    pack_update(source, job->is_hermitian, &map, packed);
    for (int32_t first = 0; first < source->rows; first += TILE_ROWS) {
        const scalar *rows[TILE_ROWS];
        scalar *targets[TILE_ROWS];
        /* Spare rows of the last tile take zero from its first row. */
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            bool present = first + r < source->rows;
            int32_t i = present ? first + r : first;
            rows[r] = present ? source->values + (int64_t)i * source->width : zero_row;
            targets[r] = target->values + position_of(job, source->slots[i]) * target->stride;
        }
        int count = first + TILE_ROWS < map.count ? first + TILE_ROWS : map.count;
        if (map.direct) {
            subtract_strips(rows, packed, source->width, map.vectors, targets, map.places,
                            map.columns[count - 1] / LANES);
        } else {
            subtract_scattered(rows, packed, source->width, &map, count, targets);
        }
    }
}

#endif
