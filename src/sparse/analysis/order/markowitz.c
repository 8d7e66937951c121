/* The next pivot is the diagonal entry with the least product r c of the other entries in its row
 * and in its column. A matching has made the diagonal large, so values play no part.
 *
 * H. M. Markowitz, "The elimination form of the inverse and its application to linear programming",
 *   Management Science 3(3), 1957, 255-269.
 * P. R. Amestoy, X. S. Li and E. G. Ng, "Diagonal Markowitz scheme with local symmetrization",
 *   SIAM J. Matrix Anal. Appl. 29(1), 2007, 228-244. */
#include "sparse/analysis/order/markowitz.h"

#include "base/memory.h"
#include "os/cancel.h"

/* A pivot of up to the first of these is always taken, and one above the second never. */
enum { CHEAP_PRODUCTS = 160, MOST_PRODUCTS = 4096 };

/* How many products a core does in the time of a simplicial one, and how many more it may do before
 * it is known to be the better. */
enum { CORE_SPEED = 4, FIRST_CREDIT = 1000 };

/* A block this small gets no core, which might cost a stage. */
enum { TINY_BLOCK = 48 };

/* They keep every count of a plan within 32 bits. */
enum { MOST_ITEMS = 500000000, MOST_PRODUCTS_IN_ALL = 500000000 };

/* A row is searched unless it is this much longer than the pivot's. */
enum { SEARCHED_ITEMS = 64, SEARCHED_RATIO = 8, FIRST_TABLE_BITS = 10 };

brt_markowitz *brt_start_markowitz(const brt_csr *matrix, const int32_t *block_of,
                                   const bool *withheld, bool keeps_order) {
    const int32_t n = matrix->n;
    brt_markowitz *m = BRT_NEW(brt_markowitz, 1);
    if (!m) {
        return NULL;
    }
    *m = (brt_markowitz){.matrix = matrix,
                         .block_of = block_of,
                         .withheld = withheld,
                         .keeps_order = keeps_order,
                         .rows = BRT_NEW_ZEROED(brt_line, n),
                         .columns = BRT_NEW_ZEROED(brt_line, n),
                         .items = BRT_NEW(int32_t, 0),
                         .is_pivot = BRT_NEW_ZEROED(bool, n),
                         .marks = BRT_NEW_ZEROED(int32_t, n),
                         .is_hashed = BRT_NEW_ZEROED(bool, n),
                         .queue.links = BRT_NEW(brt_bucket_link, n)};
    if (m->rows && m->columns && m->items && m->is_pivot && m->marks && m->is_hashed &&
        m->queue.links) {
        return m;
    }
    brt_markowitz_free(m);
    return NULL;
}

void brt_markowitz_free(brt_markowitz *m) {
    if (m) {
        brt_free(m->rows);
        brt_free(m->columns);
        brt_free(m->items);
        brt_free(m->is_pivot);
        brt_free(m->marks);
        brt_free(m->is_hashed);
        brt_free(m->table);
        brt_free(m->queue.links);
        brt_free(m);
    }
}

/* Moves the line to the end of the items, which may move too. */
static bool move_line(brt_markowitz *m, brt_line *line, int64_t room) {
    if (m->used + room > m->capacity) {
        const int64_t capacity = brt_max(2 * (m->used + room), 4 * (int64_t)m->matrix->n);
        int32_t *items =
            m->used + room <= INT32_MAX ? brt_reallocate(m->items, capacity, sizeof *items) : NULL;
        if (!items) {
            m->has_failed = true;
            return false;
        }
        m->items = items;
        m->capacity = brt_min(capacity, INT32_MAX);
    }
    memcpy(m->items + m->used, m->items + line->start, (size_t)line->length * sizeof *m->items);
    line->start = (int32_t)m->used;
    line->room = (int32_t)room;
    m->used += room;
    return true;
}

static inline void append(brt_markowitz *m, brt_line *line, int32_t item) {
    if (line->length < line->room || move_line(m, line, 2 * (int64_t)line->room + 4)) {
        m->items[line->start + line->length++] = item;
        line->live++;
    }
}

static inline void add_entry(brt_markowitz *m, int32_t row, int32_t column) {
    append(m, &m->rows[row], column);
    append(m, &m->columns[column], row);
}

static void load(brt_markowitz *m, const int32_t *members, int32_t size) {
    const brt_csr a = *m->matrix;
    const int32_t block = m->block_of[*members];
    for (const int32_t *u = members; u < members + size; u++) {
        for (int32_t k = a.rowptr[*u]; k < a.rowptr[*u + 1]; k++) {
            const bool is_inside = m->block_of[a.columns[k]] == block;
            m->rows[*u].room += is_inside;
            m->columns[a.columns[k]].room += is_inside;
        }
    }
    for (const int32_t *u = members; u < members + size; u++) {
        move_line(m, &m->rows[*u], m->rows[*u].room + INT64_C(3));
        move_line(m, &m->columns[*u], m->columns[*u].room + INT64_C(3));
    }
    for (const int32_t *u = members; u < members + size && !m->has_failed; u++) {
        for (int32_t k = a.rowptr[*u]; k < a.rowptr[*u + 1]; k++) {
            if (m->block_of[a.columns[k]] == block) {
                add_entry(m, *u, a.columns[k]);
            }
        }
    }
}

/* Says whether the key was new. Zero is none. */
static bool insert_key(uint64_t *table, int bits, uint64_t key) {
    uint64_t at = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
    while (table[at] && table[at] != key) {
        at = (at + 1) & ((UINT64_C(1) << bits) - 1);
    }
    const bool is_new = !table[at];
    table[at] = key;
    return is_new;
}

static bool grow_table(brt_markowitz *m) {
    const int bits = m->table ? m->table_bits + 2 : FIRST_TABLE_BITS;
    uint64_t *table = BRT_NEW_ZEROED(uint64_t, INT64_C(1) << bits);
    if (!table) {
        m->has_failed = true;
        return false;
    }
    for (int64_t at = 0; m->table && at < INT64_C(1) << m->table_bits; at++) {
        if (m->table[at]) {
            insert_key(table, bits, m->table[at]);
        }
    }
    brt_free(m->table);
    m->table = table;
    m->table_bits = bits;
    return true;
}

static bool hash_entry(brt_markowitz *m, int32_t row, int32_t column) {
    const bool is_new = (m->table_count < (INT64_C(1) << m->table_bits) / 2 || grow_table(m)) &&
                        insert_key(m->table, m->table_bits, (uint64_t)row << 32 | (uint32_t)column);
    m->table_count += is_new;
    return is_new;
}

static void update_long_row(brt_markowitz *m, int32_t row, brt_line of_pivot) {
    for (int32_t k = 0; !m->is_hashed[row] && k < m->rows[row].length; k++) {
        hash_entry(m, row, m->items[m->rows[row].start + k]);
    }
    m->is_hashed[row] = true;
    for (int32_t k = 0; k < of_pivot.length; k++) {
        const int32_t column = m->items[of_pivot.start + k];
        if (column != row && hash_entry(m, row, column)) {
            add_entry(m, row, column);
        }
    }
}

static void update_row(brt_markowitz *m, int32_t row, int32_t pivot, brt_line of_pivot) {
    brt_line *line = &m->rows[row];
    int32_t *items = m->items + line->start;
    int32_t *marks = m->marks;
    const int32_t stamp = marks[row] = ++m->stamp;
    const int32_t length = line->length--;
    int32_t place = 0;
    for (int32_t k = 0; k < length; k++) {
        marks[items[k]] = stamp;
        place = items[k] == pivot ? k : place;
    }
    items[place] = items[length - 1];
    for (int32_t k = 0; k < of_pivot.length; k++) {
        const int32_t column = m->items[of_pivot.start + k];
        if (marks[column] != stamp) {
            add_entry(m, row, column);
        }
    }
}

static brt_line drop_pivots(brt_markowitz *m, brt_line *line) {
    int32_t *items = m->items + line->start;
    for (int32_t k = 0, kept = 0; kept < line->live; k++) {
        items[kept] = items[k];
        kept += !m->is_pivot[items[k]];
    }
    line->length = line->live;
    return *line;
}

static int64_t products_of(const brt_markowitz *m, int32_t u) {
    return (int64_t)m->rows[u].live * m->columns[u].live;
}

static bool is_candidate(const brt_markowitz *m, int32_t u) {
    return !m->withheld || !m->withheld[u];
}

/* How many unknowns are in u's row or in its column. A core would put them all in both. */
static int64_t count_neighbours(brt_markowitz *m, int32_t u) {
    const brt_line row = m->rows[u];
    const brt_line column = m->columns[u];
    const int32_t stamp = ++m->stamp;
    int64_t count = row.live;
    for (int32_t k = 0; k < row.length; k++) {
        m->marks[m->items[row.start + k]] = stamp;
    }
    for (int32_t k = 0; k < column.length; k++) {
        const int32_t v = m->items[column.start + k];
        count += !m->is_pivot[v] && m->marks[v] != stamp;
    }
    return count;
}

/* Beyond the cheapest, pivots are taken while a core would do several times their products. */
static bool is_cheap(brt_markowitz *m, int32_t u) {
    const int64_t products = products_of(m, u);
    if (products <= CHEAP_PRODUCTS || products > MOST_PRODUCTS) {
        return products <= CHEAP_PRODUCTS;
    }
    const int64_t neighbours = count_neighbours(m, u);
    m->credit += neighbours * neighbours - CORE_SPEED * products;
    return m->credit >= 0;
}

/* Keys are a float's exponent and six bits of its fraction. */
static inline void enqueue(brt_markowitz *m, int32_t u) {
    const float score = (float)(1 + products_of(m, u));
    uint32_t bits;
    memcpy(&bits, &score, sizeof bits);
    brt_buckets_insert(&m->queue, u, m->keeps_order ? 0 : (bits >> 17) - (127 << 6));
}

static inline void requeue(brt_markowitz *m, int32_t u) {
    if (!m->keeps_order && is_candidate(m, u)) {
        brt_buckets_remove(&m->queue, u);
        enqueue(m, u);
    }
}

/* Each once, since most are in both the pivot's row and its column. */
static void requeue_neighbours(brt_markowitz *m, brt_line lower, brt_line upper) {
    const int32_t stamp = ++m->stamp;
    for (int32_t k = 0; k < upper.length; k++) {
        const int32_t u = m->items[upper.start + k];
        m->columns[u].live--;
        m->marks[u] = stamp;
        requeue(m, u);
    }
    for (int32_t k = 0; k < lower.length; k++) {
        if (m->marks[m->items[lower.start + k]] != stamp) {
            requeue(m, m->items[lower.start + k]);
        }
    }
}

static void eliminate(brt_markowitz *m, int32_t pivot) {
    const brt_line upper = drop_pivots(m, &m->rows[pivot]);
    const brt_line lower = drop_pivots(m, &m->columns[pivot]);
    m->is_pivot[pivot] = true;
    m->products += products_of(m, pivot);
    for (int32_t k = 0; k < lower.length && !m->has_failed; k++) {
        const int32_t row = m->items[lower.start + k];
        m->rows[row].live--;
        if (m->is_hashed[row] ||
            m->rows[row].length > SEARCHED_ITEMS + (int64_t)SEARCHED_RATIO * upper.length) {
            update_long_row(m, row, upper);
        } else {
            update_row(m, row, pivot, upper);
        }
    }
    if (!m->has_failed) {
        requeue_neighbours(m, lower, upper);
    }
}

static bool is_worth_taking(brt_markowitz *m, int32_t u) {
    return m->is_tiny ||
           (is_cheap(m, u) && m->used < MOST_ITEMS && m->products < MOST_PRODUCTS_IN_ALL);
}

int32_t brt_take_pivots(brt_markowitz *m, int32_t *members, int32_t size) {
    if (size == 1) {
        return m->is_pivot[*members] = is_candidate(m, *members);
    }
    load(m, members, size);
    m->credit = FIRST_CREDIT;
    m->is_tiny = size <= TINY_BLOCK;
    brt_buckets_clear(&m->queue);
    for (int32_t k = size - 1; k >= 0; k--) {
        if (is_candidate(m, members[k])) {
            enqueue(m, members[k]);
        }
    }
    int32_t count = 0;
    for (int32_t u;
         !m->has_failed && (u = brt_buckets_first(&m->queue)) >= 0 && is_worth_taking(m, u);) {
        brt_buckets_remove(&m->queue, u);
        eliminate(m, members[count++] = u);
        m->has_failed |= brt_is_cancelled_at(count);
    }
    return m->has_failed ? -1 : count;
}
