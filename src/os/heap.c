/* The analysis's work arrays come from segments that all threads share, by first fit. The C library
 * would keep each thread's apart, or give them back to the system, and then either the memory or
 * the page faults would double. Small blocks and very large ones are the C library's. */
#include "os/heap.h"

#include "os/system.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef BRT_ADDRESS_SANITIZER

/* AddressSanitizer must see every block's bounds. */
void *brt_heap_reallocate(void *block, size_t bytes, void *context) {
    (void)context;
    return realloc(block, bytes);
}

void brt_heap_release(void *block, void *context) {
    (void)context;
    free(block);
}

#else

enum {
    CACHE_LINE = 64,
    LARGEST_PAGE = 64 << 10,
    LEAST_SHARED = 32 << 10,
    MOST_SHARED = 32 << 20,
    SEGMENT_BYTES = 64 << 20,
    SEGMENT_ROOM = SEGMENT_BYTES - 2 * CACHE_LINE
};

typedef struct extent {
    size_t bytes;
    struct extent *next; /* by address */
} extent;

typedef struct segment {
    extent *free;
    struct segment *next; /* oldest first, since those are the likeliest to have their pages */
} segment;

typedef struct {
    size_t bytes;
    segment *home; /* or NULL */
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static segment *segments;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void leave_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(take_lock, leave_lock, leave_lock);
}

static size_t span_of(size_t bytes) {
    return (sizeof(header) + bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static bool is_empty(const segment *s) {
    return s->free && s->free->bytes == SEGMENT_ROOM;
}

/* Its blocks start on cache lines. */
static segment *new_segment(void) {
    segment *s = malloc(SEGMENT_BYTES);
    if (s) {
        brt_prefer_huge_pages(s, SEGMENT_BYTES);
        char *payload = (char *)s + SEGMENT_BYTES - SEGMENT_ROOM - (uintptr_t)s % CACHE_LINE;
        *s = (segment){(extent *)(payload - sizeof(header)), NULL};
        *s->free = (extent){SEGMENT_ROOM, NULL};
    }
    return s;
}

static header *cut_from(segment *s, size_t span) {
    extent **link = &s->free;
    while (*link && (*link)->bytes < span) {
        link = &(*link)->next;
    }
    extent *found = *link;
    if (found && found->bytes > span) {
        *link = (extent *)((char *)found + span);
        **link = (extent){found->bytes - span, found->next};
    } else if (found) {
        *link = found->next;
    }
    return (header *)found;
}

static header *take_shared(size_t bytes) {
    header *h = NULL;
    take_lock();
    for (segment **s = &segments; !h && (*s || (*s = new_segment())); s = &(*s)->next) {
        if ((h = cut_from(*s, span_of(bytes)))) {
            memcpy(h, &(header){bytes, *s}, sizeof *h);
        }
    }
    leave_lock();
    return h;
}

static void join_next(extent *e) {
    if ((char *)e + e->bytes == (char *)e->next) {
        *e = (extent){e->bytes + e->next->bytes, e->next->next};
    }
}

static void free_empty_segments(int spares) {
    for (segment **link = &segments, *s; (s = *link);) {
        if (is_empty(s) && spares-- <= 0) {
            *link = s->next;
            free(s);
        } else {
            link = &s->next;
        }
    }
}

static void release_shared(void *start, header h) {
    take_lock();
    extent *before = NULL;
    extent **link = &h.home->free;
    for (; *link && (char *)*link < (char *)start; link = &(*link)->next) {
        before = *link;
    }
    *link = memcpy(start, &(extent){span_of(h.bytes), *link}, sizeof(extent));
    join_next(*link);
    if (before) {
        join_next(before);
    }
    if (is_empty(h.home)) {
        free_empty_segments(1);
    }
    leave_lock();
}

static void discard_free_pages(void) {
    take_lock();
    for (const segment *s = segments; s; s = s->next) {
        for (extent *e = s->free; e; e = e->next) {
            const size_t kept = sizeof *e + -(uintptr_t)(e + 1) % LARGEST_PAGE;
            if (e->bytes >= kept + LARGEST_PAGE) {
                brt_discard_pages((char *)e + kept,
                                  (e->bytes - kept) / LARGEST_PAGE * LARGEST_PAGE);
            }
        }
    }
    leave_lock();
}

/* At a process's exit, the lock's holder may be gone. */
__attribute__((destructor)) static void free_spare_segment(void) {
    if (pthread_mutex_trylock(&lock) == 0) {
        free_empty_segments(0);
        leave_lock();
    }
}

/* A block that is larger than a segment is most often a factor, after which the work arrays' pages
 * would lie idle. */
static header *resize_unshared(header *old, size_t bytes) {
    if (!old && bytes > SEGMENT_BYTES) {
        discard_free_pages();
    }
    header *h = bytes <= PTRDIFF_MAX - sizeof *h ? realloc(old, sizeof *h + bytes) : NULL;
    if (h && bytes > MOST_SHARED) {
        brt_prefer_huge_pages(h, sizeof *h + bytes);
    }
    return h ? memcpy(h, &(header){bytes, NULL}, sizeof *h) : NULL;
}

void *brt_heap_reallocate(void *block, size_t bytes, void *context) {
    header *old = block ? (header *)block - 1 : NULL;
    header *h = bytes >= LEAST_SHARED && bytes <= MOST_SHARED ? take_shared(bytes) : NULL;
    if (!h && !(old && old->home)) {
        h = resize_unshared(old, bytes);
    } else if ((h || (h = resize_unshared(NULL, bytes))) && old) {
        memcpy(h + 1, block, bytes < old->bytes ? bytes : old->bytes);
        brt_heap_release(block, context);
    }
    return h ? h + 1 : NULL;
}

void brt_heap_release(void *block, void *context) {
    (void)context;
    header *h = block ? (header *)block - 1 : NULL;
    if (h && h->home) {
        release_shared(h, *h);
    } else {
        free(h);
    }
}

#endif
