/* The strong components of a matrix's directed graph, in one depth-first search. Each is complete
 * after all those that its rows reach, so they come out in block lower triangular order.
 *
 * R. Tarjan, "Depth-first search and linear graph algorithms", SIAM J. Comput. 1(2), 1972, 146-160.
 * I. S. Duff and J. K. Reid, "An implementation of Tarjan's algorithm for the block
 *   triangularization of a matrix", ACM Trans. Math. Softw. 4(2), 1978, 137-147. */
#include "sparse/analysis/order/components.h"

#include "base/memory.h"
#include "os/cancel.h"

enum { UNSEEN = 0, ASSIGNED = INT32_MAX };

typedef struct {
    int32_t row;
    int32_t entry; /* the next to follow */
    int32_t low;   /* the earliest number that it reaches */
} frame;

typedef struct {
    const brt_csr *rows;
    int32_t *block_of;
    int32_t blocks;
    int32_t *numbers; /* each row's place among the open ones, from 1 */
    int32_t *open;
    frame *path;
} search;

static void search_from(search *s, int32_t root) {
    const brt_csr rows = *s->rows;
    int32_t open_count = 0;
    frame *top = s->path;
    s->open[open_count++] = root;
    *top = (frame){root, rows.rowptr[root], s->numbers[root] = open_count};
    for (;;) {
        const int32_t end = rows.rowptr[top->row + 1];
        int32_t entry = top->entry;
        int32_t low = top->low;
        for (int32_t number; entry < end && (number = s->numbers[rows.columns[entry]]); entry++) {
            low = number < low ? number : low;
        }
        if (entry < end) {
            const int32_t next = s->open[open_count++] = rows.columns[entry];
            top->entry = entry + 1;
            top->low = low;
            *++top = (frame){next, rows.rowptr[next], s->numbers[next] = open_count};
            continue;
        }
        if (low == s->numbers[top->row]) {
            while (open_count >= low) {
                const int32_t row = s->open[--open_count];
                s->numbers[row] = ASSIGNED;
                s->block_of[row] = s->blocks;
            }
            s->blocks++;
        }
        if (top == s->path) {
            return;
        }
        top--;
        top->low = low < top->low ? low : top->low;
    }
}

int32_t brt_find_components(const brt_csr *rows, int32_t *block_of) {
    search s = {.rows = rows,
                .block_of = block_of,
                .numbers = BRT_NEW_ZEROED(int32_t, rows->n),
                .open = BRT_NEW(int32_t, rows->n),
                .path = BRT_NEW(frame, rows->n)};
    bool ok = s.numbers && s.open && s.path;
    for (int32_t row = 0; ok && row < rows->n; row++) {
        if (s.numbers[row] == UNSEEN) {
            search_from(&s, row);
        }
        ok = !brt_is_cancelled_at(row);
    }
    brt_free(s.numbers);
    brt_free(s.open);
    brt_free(s.path);
    return ok ? s.blocks : -1;
}
