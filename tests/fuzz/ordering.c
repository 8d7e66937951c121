/* The input is a saved ordering for a chain of three unknowns. */
#include "fuzz/input.h"

#include "sparse/analysis/order/saved.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const brt_pattern chain = {.n = 3,
                               .entries = 5,
                               .colptr = (int32_t[]){0, 2, 4, 5},
                               .rows = (int32_t[]){0, 1, 1, 2, 2}};
    int32_t order[3];
    berth_error error;
    if (!brt_load_ordering(file_holding(data, bytes), &chain, order, &error) &&
        (1 << order[0] | 1 << order[1] | 1 << order[2]) != 7) {
        abort();
    }
    return 0;
}
