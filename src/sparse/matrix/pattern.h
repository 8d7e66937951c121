/* The one form of a symmetric matrix inside the solver, and where its values come from. */
#ifndef BERTH_SPARSE_MATRIX_PATTERN_H
#define BERTH_SPARSE_MATRIX_PATTERN_H

#include "sparse/matrix/entries.h"

#include <stdbool.h>

/* How far two mirrored values may differ, relative to the larger: rounding, and no more. */
#define BRT_SYMMETRY_TOLERANCE 1e-14

/* Entry `entry` of the pattern also takes the caller's value at `source`. */
typedef struct {
    int32_t entry;
    int32_t source;
} brt_link;

/* The links of one kind that have not been taken yet. */
typedef struct {
    const brt_link *next;
    const brt_link *end;
} brt_link_cursor;

static inline brt_link_cursor brt_links(const brt_link *links, int32_t count) {
    return (brt_link_cursor){links, count > 0 ? links + count : links};
}

static inline bool brt_has_link(const brt_link_cursor *links, int32_t entry) {
    return links->next != links->end && links->next->entry == entry;
}

/* The lower triangle by columns. Rows ascend, and every column starts with its diagonal. */
typedef struct {
    int32_t n;
    int32_t entries;
    int32_t *starts; /* n + 1 */
    int32_t *rows;

    int32_t given;    /* how many values the caller passes for one matrix */
    int32_t *sources; /* each entry's first value among them, or -1 for a zero */
    int32_t duplicate_count;
    brt_link *duplicates; /* further values to add, by ascending entry and then source */

    /* Only where both triangles are given: the upper values, ordered as the duplicates are. Those
     * of an off-diagonal entry must sum to its value. */
    int both_triangles;
    int32_t mirror_count;
    brt_link *mirrors;

    berth_layout layout; /* these let messages name an entry as the caller would */
    berth_triangle triangle;
    int base;
} brt_pattern;

/* `matrix` is square, and has passed brt_check_entries. */
berth_status brt_pattern_build(const berth_matrix *matrix, int threads, brt_pattern *pattern,
                               berth_error *error);
void brt_pattern_free(brt_pattern *pattern);

/* Triplets that stand for the matrix which the pattern was built from, for brt_matrix_free. */
berth_status brt_pattern_triplets(const brt_pattern *pattern, berth_matrix *matrix,
                                  berth_error *error);

/* Fills the `entries` values of one matrix from the `given` ones. It names the first that is not
 * finite or breaks symmetry. `values` may be NULL, to check alone. */
berth_status brt_pattern_gather(const brt_pattern *pattern, const double *given, double *values,
                                berth_error *error);

/* Writes a new diagonal into those values, under the same terms. */
berth_status brt_set_diagonal(const brt_pattern *pattern, const double *diagonal, double *values,
                              berth_error *error);

#endif
