#include "sparse/analysis/symbolic/split.h"

#include "base/memory.h"

int64_t brt_split_bytes(const brt_split *split) {
    const int64_t indices = (split->sequence ? 7 : 2) * (int64_t)split->n + split->sums.entries +
                            split->core.n + 2 * (int64_t)split->core.entries;
    return indices * (int64_t)sizeof(int32_t);
}

void brt_split_free(brt_split *split) {
    brt_free(split->unknowns);
    brt_free(split->positions);
    brt_free(split->stages);
    brt_csr_free(&split->sums);
    brt_free(split->lower_starts);
    brt_free(split->sequence);
    brt_csr_free(&split->core);
    *split = (brt_split){0};
}
