/* How work-groups share sums of very different lengths. The host compiles this text too. */
#ifndef BERTH_KERNELS_SUM_GROUPS_H
#define BERTH_KERNELS_SUM_GROUPS_H

enum {
    THREADS = 256, /* of every kernel that names no other count */
    SEGMENT = 2048 /* a longer sum is cut into segments of this many terms */
};

/* `count` sums from `first`, each on `lanes` threads. If `partial` is not -1, it is instead segment
 * number `count` of one long sum, or, when finishing, all of that sum's `count` segments. */
typedef struct {
    int first;
    int count;
    int lanes;
    int partial;
} sum_group;

#endif
