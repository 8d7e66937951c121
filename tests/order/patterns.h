/* Patterns of known kinds. The caller frees each with brt_pattern_free. */
#ifndef BERTH_TESTS_ORDER_PATTERNS_H
#define BERTH_TESTS_ORDER_PATTERNS_H

#include "sparse/analysis/symbolic/elimination.h"

/* Edges are gathered one by one, and then become a pattern of n unknowns. */
void join(int32_t a, int32_t b);
brt_pattern finish_pattern(int32_t n);

/* The edges of a grid whose points each have `dofs` unknowns, numbered from `first`. */
void join_grid(int32_t first, int32_t x, int32_t y, int32_t z, int32_t dofs);
brt_pattern grid_pattern(int32_t x, int32_t y, int32_t z);

int32_t random_below(uint64_t *state, int32_t limit);

/* Up to `most` unknowns, with a mix of chains, cliques, hubs and scattered entries. */
brt_pattern random_pattern(uint64_t seed, int32_t most);

/* Checks every field against a dense elimination in the same order. */
void assert_true_elimination(const brt_pattern *pattern, const brt_symbolic *elimination);

void assert_same_elimination(const brt_symbolic *a, const brt_symbolic *b);

#endif
