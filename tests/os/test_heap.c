/* The default allocator's blocks keep their contents, and its pages are used again. */
#include "support/support.h"

#include "os/heap.h"
#include "os/pool.h"
#include "sparse/matrix/graph.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum { MIB = 1 << 20, BLOCKS = 24, STEPS = 300, THREADS = 4, STRIDE = 1009 };

typedef struct {
    unsigned char *start;
    size_t bytes;
    unsigned char mark;
} marked_block;

static uint32_t next_random(uint64_t *state) {
    return (uint32_t)brt_scramble((*state)++);
}

static bool holds_marks(const marked_block *b, size_t bytes) {
    bool holds = bytes < b->bytes || !bytes || b->start[bytes - 1] == b->mark;
    for (size_t at = 0; at < bytes; at += STRIDE) {
        holds &= b->start[at] == b->mark;
    }
    return holds;
}

/* One block in eight lies at the edge of the shared sizes, or beyond them. */
static size_t random_size(uint64_t *state) {
    static const size_t edges[] = {32 << 10, 32 << 20, 64 << 20};
    const uint32_t kind = next_random(state) % 24;
    return kind < 3 ? edges[kind] + next_random(state) % 3 - 1
                    : 1 + next_random(state) % ((size_t)1 << kind);
}

static bool resize(marked_block *b, size_t bytes, unsigned char mark) {
    unsigned char *moved = brt_heap_reallocate(b->start, bytes, NULL);
    if (!moved) {
        return false;
    }
    b->start = moved;
    const bool is_whole = holds_marks(b, bytes < b->bytes ? bytes : b->bytes);
    *b = (marked_block){moved, bytes, mark};
    for (size_t at = 0; at < bytes; at += STRIDE) {
        moved[at] = mark;
    }
    moved[bytes - 1] = mark;
    return is_whole && (uintptr_t)moved % 16 == 0;
}

static bool release(marked_block *b) {
    const bool is_whole = holds_marks(b, b->bytes);
    brt_heap_release(b->start, NULL);
    *b = (marked_block){0};
    return is_whole;
}

static void churn(void *context, int64_t first, int64_t end, int thread) {
    (void)end, (void)thread;
    marked_block blocks[BLOCKS] = {{0}};
    uint64_t state = (uint64_t)first << 32;
    int faults = 0;
    for (int step = 0; step < STEPS; step++) {
        marked_block *b = &blocks[next_random(&state) % BLOCKS];
        const unsigned char mark = (unsigned char)(1 + next_random(&state) % 255);
        faults += !(mark % 3 ? resize(b, random_size(&state), mark) : release(b));
    }
    for (int k = 0; k < BLOCKS; k++) {
        faults += !release(&blocks[k]);
    }
    *(atomic_int *)context += faults;
}

static void blocks_of_every_size_keep_their_contents(void **state) {
    (void)state;
    atomic_int faults = 0;
    brt_parallel_for(THREADS, THREADS, 1, churn, &faults);
    assert_int_equal(faults, 0);
}

static void free_neighbours_make_room_for_a_larger_block(void **state) {
    (void)state;
    void *blocks[4];
    for (int k = 0; k < 4; k++) {
        assert_non_null(blocks[k] = brt_heap_reallocate(NULL, MIB, NULL));
    }
    brt_heap_release(blocks[0], NULL);
    brt_heap_release(blocks[2], NULL);
    brt_heap_release(blocks[1], NULL);
    void *joined = brt_heap_reallocate(NULL, (size_t)3 * MIB, NULL);
    assert_ptr_equal(joined, blocks[0]);
    brt_heap_release(joined, NULL);
    brt_heap_release(blocks[3], NULL);
}

static void a_block_stays_when_it_cannot_grow(void **state) {
    (void)state;
    for (size_t bytes = 100; bytes < (size_t)100 * MIB; bytes *= 1000) {
        marked_block b = {0};
        assert_true(resize(&b, bytes, 7));
        assert_null(brt_heap_reallocate(b.start, SIZE_MAX - 3, NULL));
        assert_true(release(&b));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_every_size_keep_their_contents),
        cmocka_unit_test(free_neighbours_make_room_for_a_larger_block),
        cmocka_unit_test(a_block_stays_when_it_cannot_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
