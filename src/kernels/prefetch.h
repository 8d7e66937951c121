/* A small front adds its children in turn, and each takes two loads of which one waits for the
 * other. Siblings lie side by side, so all of that can start for the cache at once. */

DEVICE void prefetch_range(GLOBAL const void *start, int bytes, const int threads) {
#if THROUGH_CUDA
    enum { SECTOR = 32, MOST_BYTES = 16384 };
    ROLLED for (int at = SECTOR * THREAD; at < least(bytes, MOST_BYTES); at += SECTOR * threads) {
        __asm__ volatile("prefetch.global.L1 [%0];" ::"l"((GLOBAL const char *)start + at));
    }
#else
    (void)start, (void)bytes, (void)threads;
#endif
}

DEVICE void prefetch_children(const front *f, GLOBAL const front *fronts,
                              GLOBAL const int *extend_indices, GLOBAL const scalar *workspace,
                              int64 half_stride, const int threads) {
    if (f->gathered < 2) {
        return;
    }
    GLOBAL const front *first = fronts + f->first_child;
    GLOBAL const front *last = first + f->gathered - 1;
    prefetch_range(first, f->gathered * (int)sizeof(front), threads);
    prefetch_range(extend_indices + f->extend_indices,
                   f->gathered * (f->pivots + f->below) * (int)sizeof(int), threads);
    const int entries =
        (int)(last->contribution - first[1].contribution) + last->below * (last->below + 1) / 2;
    UNROLLED for (int h = 0; h < WIDTH; h++) {
        prefetch_range(workspace + h * half_stride + first[1].contribution, entries * SCALAR_BYTES,
                       threads);
    }
}
