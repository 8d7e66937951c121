#include "sparse/analysis/order/pairs.h"

#include "base/memory.h"

enum { NOBODY_WAITS = -1, PLACED = -2, AHEAD = 32 };

/* `waiting` holds, for an unknown that is not placed yet, the single one that must follow it. */
static int32_t *place_group(brt_pairs pairs, int32_t u, int32_t *waiting, int32_t *next) {
    const int32_t partner = pairs.partners[u];
    const bool follows = partner >= 0 && pairs.leaders[u] == partner;
    int32_t members[2] = {follows ? partner : u, follows ? u : partner};
    int32_t singles[2] = {NOBODY_WAITS, NOBODY_WAITS};
    for (int m = 0; m < 2 && members[m] >= 0; m++) {
        *next++ = members[m];
        singles[m] = waiting[members[m]];
        waiting[members[m]] = PLACED;
    }
    for (int m = 0; m < 2; m++) {
        if (singles[m] >= 0) {
            *next++ = singles[m];
        }
    }
    return next;
}

bool brt_arrange_pairs(brt_pairs pairs, int32_t n, const int32_t *order, int32_t *arranged) {
    int32_t *waiting = BRT_NEW(int32_t, n);
    if (!waiting) {
        return false;
    }
    for (int32_t u = 0; u < n; u++) {
        waiting[u] = NOBODY_WAITS;
    }
    for (int32_t k = 0; k < n; k++) {
        if (k < n - AHEAD) {
            const int32_t later = order[k + AHEAD];
            __builtin_prefetch(&pairs.leaders[later]);
            __builtin_prefetch(&pairs.partners[later]);
            __builtin_prefetch(&waiting[later]);
        }
        int32_t u = order[k];
        const int32_t leader = pairs.leaders[u];
        if (pairs.partners[u] < 0 && leader >= 0 && waiting[leader] != PLACED) {
            waiting[leader] = u;
        } else if (waiting[u] != PLACED) {
            arranged = place_group(pairs, u, waiting, arranged);
        }
    }
    brt_free(waiting);
    return true;
}
