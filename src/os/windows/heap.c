/* Windows gives every large block back to the system as it is freed, so each of the analysis's work
 * arrays would fault its pages in afresh. A few are kept for reuse, as glibc keeps them. */
#include "os/heap.h"

#include <malloc.h>
#include <pthread.h>

enum { LARGE_BYTES = 128 << 10, MOST_KEPT_BYTES = 64 << 20, MOST_KEPT = 64 };

typedef struct {
    void *block;
    size_t bytes;
} kept_block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kept_block kept[MOST_KEPT]; /* oldest first */
static int kept_count;
static size_t kept_bytes;

static void *remove_kept(int at) {
    void *block = kept[at].block;
    kept_bytes -= kept[at].bytes;
    memmove(kept + at, kept + at + 1, (size_t)(--kept_count - at) * sizeof *kept);
    return block;
}

/* The closest fit that is at most twice as large. */
static void *take(size_t bytes) {
    pthread_mutex_lock(&lock);
    int best = -1;
    for (int i = 0; i < kept_count; i++) {
        if (kept[i].bytes >= bytes && kept[i].bytes / 2 <= bytes &&
            (best < 0 || kept[i].bytes <= kept[best].bytes)) {
            best = i;
        }
    }
    void *block = best < 0 ? NULL : remove_kept(best);
    pthread_mutex_unlock(&lock);
    return block ? block : malloc(bytes);
}

void brt_heap_release(void *block, void *context) {
    (void)context;
    const size_t bytes = block ? _msize(block) : 0;
    if (bytes < LARGE_BYTES || bytes > MOST_KEPT_BYTES / 2) {
        free(block);
        return;
    }
    pthread_mutex_lock(&lock);
    while (kept_count == MOST_KEPT || kept_bytes + bytes > MOST_KEPT_BYTES) {
        free(remove_kept(0));
    }
    kept[kept_count++] = (kept_block){block, bytes};
    kept_bytes += bytes;
    pthread_mutex_unlock(&lock);
}

void *brt_heap_reallocate(void *block, size_t bytes, void *context) {
    const size_t before = block ? _msize(block) : 0;
    if (bytes < LARGE_BYTES || bytes <= before) {
        return bytes <= before && bytes > before / 2 ? block : realloc(block, bytes ? bytes : 1);
    }
    void *moved = take(bytes);
    if (moved && block) {
        memcpy(moved, block, before);
        brt_heap_release(block, context);
    }
    return moved;
}
