/* From the caller's pattern to whole rows. */
#include "sparse/iterative/stored.h"

#include "base/error.h"
#include "base/memory.h"
#include "sparse/matrix/pattern.h"

#include <inttypes.h>
#include <string.h>

/* A source for each entry of the folded pattern, on either side of the diagonal. Until the number
 * of entries is known, one below SOURCE_LISTS counts from the start of `lists`. */
typedef struct {
    brt_pattern pattern;
    int32_t *below;
    int32_t *above;
    brt_list lists;
} unfolding;

static int32_t join_sources(brt_list *lists, int32_t first, brt_link_cursor *links, int32_t entry) {
    const brt_link *link = links->next;
    while (brt_has_link(links, entry)) {
        links->next++;
    }
    if (first < 0 && link < links->next) {
        first = link++->source;
    }
    if (link == links->next) {
        return first < 0 ? SOURCE_ZERO : first;
    }
    const int32_t source = (int32_t)(SOURCE_LISTS - lists->count);
    BRT_ADD(lists, int32_t, (int32_t)(links->next - link) + 1);
    BRT_ADD(lists, int32_t, first);
    for (; link < links->next; link++) {
        BRT_ADD(lists, int32_t, link->source);
    }
    return source;
}

/* The diagonal's sources are on both sides. */
static void find_sources(unfolding *u, bool one_side_stands_for_both) {
    const brt_pattern *p = &u->pattern;
    brt_link_cursor duplicates = brt_links(p->duplicates, p->duplicate_count);
    brt_link_cursor mirrors = brt_links(p->mirrors, p->mirror_count);
    for (int32_t column = 0; column < p->n; column++) {
        for (int32_t e = p->starts[column]; e < p->starts[column + 1]; e++) {
            const int32_t own = join_sources(&u->lists, p->sources[e], &duplicates, e);
            const int32_t other = one_side_stands_for_both || e == p->starts[column]
                                      ? own
                                      : join_sources(&u->lists, -1, &mirrors, e);
            u->below[e] = p->triangle == BERTH_UPPER ? other : own;
            u->above[e] = p->triangle == BERTH_UPPER ? own : other;
        }
    }
}

static berth_status choose_triangle(const unfolding *u, berth_triangle *triangle,
                                    berth_error *error) {
    const brt_pattern *p = &u->pattern;
    if (p->triangle != BERTH_BOTH) {
        *triangle = p->triangle;
        return BERTH_OK;
    }
    bool has_lower = false;
    for (int32_t column = 0; column < p->n; column++) {
        for (int32_t e = p->starts[column] + 1; e < p->starts[column + 1]; e++) {
            has_lower |= u->below[e] != SOURCE_ZERO;
        }
    }
    if (has_lower && p->mirror_count > 0) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the matrix has entries on both sides of its diagonal, and a triangular "
                        "solve is not a factorisation: to solve the whole system use the method lu "
                        "(ldl if it is symmetric); to solve with one side, name it with --triangle "
                        "lower|upper (the option triangle)");
    }
    *triangle = p->mirror_count > 0 ? BERTH_UPPER : BERTH_LOWER;
    return BERTH_OK;
}

static bool keeps(const brt_matrix_form *form, berth_triangle side, int32_t source) {
    return form->is_triangular ? side == form->triangle && source != SOURCE_ZERO
                               : form->is_symmetric || source != SOURCE_ZERO;
}

/* Lists start far enough into the table not to look like the plain sources. */
static int64_t first_list(int64_t entries) {
    return entries - SOURCE_LISTS;
}

/* With no columns yet, it only counts. */
static void place(brt_stored_matrix *m, int32_t *next, int32_t row, int32_t column,
                  int32_t source) {
    const int32_t entry = next[row]++;
    if (m->columns) {
        m->columns[entry] = column;
        m->sources[entry] = source > SOURCE_LISTS ? source : source - m->entries;
    }
}

/* The folded pattern's columns ascend, so each row comes out sorted. */
static void place_all(const unfolding *u, brt_stored_matrix *m, int32_t *next) {
    const brt_pattern *p = &u->pattern;
    for (int32_t column = 0; column < p->n; column++) {
        const int32_t first = p->starts[column];
        m->diagonals[column] = next[column];
        place(m, next, column, column, m->form.has_unit_diagonal ? SOURCE_ONE : u->below[first]);
        for (int32_t e = first + 1; e < p->starts[column + 1]; e++) {
            const int32_t row = p->rows[e];
            if (m->mirrors) {
                m->mirrors[next[row]] = next[column];
                m->mirrors[next[column]] = next[row];
            }
            if (keeps(&m->form, BERTH_LOWER, u->below[e])) {
                place(m, next, row, column, u->below[e]);
            }
            if (keeps(&m->form, BERTH_UPPER, u->above[e])) {
                place(m, next, column, row, u->above[e]);
            }
        }
        if (m->mirrors) {
            m->mirrors[m->diagonals[column]] = m->diagonals[column];
        }
    }
}

static berth_status make_rows(const unfolding *u, brt_stored_matrix *m, int32_t *next,
                              berth_error *error) {
    place_all(u, m, next);
    int64_t entries = 0;
    for (int32_t row = 0; row < m->n; row++) {
        const int32_t length = next[row];
        m->starts[row] = next[row] = (int32_t)entries;
        entries += length;
    }
    const int64_t source_count = first_list(entries) + u->lists.count;
    if (source_count > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "with both triangles the matrix has %" PRId64 " entries: it may have %d",
                        source_count, BRT_MOST_ENTRIES);
    }
    m->starts[m->n] = m->entries = (int32_t)entries;
    m->source_count = (int32_t)source_count;
    BRT_TABLE(m->machine, m->columns, entries);
    BRT_TABLE(m->machine, m->sources, source_count);
    if (m->form.is_symmetric && u->pattern.both_triangles) {
        BRT_TABLE(m->machine, m->mirrors, entries);
    }
    brt_declare_space(m->machine, &m->values, entries);
    if (m->machine->gpu) {
        brt_declare_space(m->machine, &m->staged, m->given > m->n ? m->given : m->n);
    }
    berth_status status = brt_machine_status(m->machine, error);
    if (!status) {
        place_all(u, m, next);
        for (int64_t k = SOURCE_LISTS; k < u->lists.count; k++) {
            m->sources[first_list(entries) + k] = k < 0 ? 0 : ((int32_t *)u->lists.items)[k];
        }
    }
    return status;
}

static berth_status unfold(unfolding *u, berth_kind kind, brt_stored_matrix *m,
                           berth_error *error) {
    u->below = BRT_NEW(int32_t, u->pattern.entries);
    u->above = BRT_NEW(int32_t, u->pattern.entries);
    int32_t *next = BRT_NEW_ZEROED(int32_t, m->n);
    BRT_TABLE(m->machine, m->starts, (int64_t)m->n + 1);
    BRT_TABLE(m->machine, m->diagonals, m->n);
    if (u->below && u->above) {
        find_sources(u, kind == BERTH_SYMMETRIC && !u->pattern.both_triangles);
    }
    berth_status status = u->below && u->above && next && !u->lists.lacked_memory
                              ? brt_machine_status(m->machine, error)
                              : brt_no_memory(error, "the matrix's rows");
    if (!status && m->form.is_triangular && m->form.triangle == BERTH_BOTH) {
        status = choose_triangle(u, &m->form.triangle, error);
    }
    status = status ? status : make_rows(u, m, next, error);
    brt_free(next);
    return status;
}

berth_status brt_store_matrix(brt_machine *machine, const berth_matrix *matrix,
                              brt_matrix_form form, brt_stored_matrix *stored, berth_error *error) {
    if (form.is_symmetric && matrix->kind != BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH) {
        return brt_fail(error, BERTH_NOT_SYMMETRIC,
                        "the method needs a symmetric matrix; if the one triangle stands for both, "
                        "set kind to BERTH_SYMMETRIC");
    }
    unfolding u = {0};
    berth_status status = brt_pattern_build(matrix, machine->threads, &u.pattern, error);
    if (!status) {
        *stored = (brt_stored_matrix){.machine = machine,
                                      .form = form,
                                      .given_triangle = matrix->triangle,
                                      .base = matrix->base,
                                      .n = u.pattern.n,
                                      .given = u.pattern.given};
        status = unfold(&u, matrix->kind, stored, error);
    }
    brt_pattern_free(&u.pattern);
    brt_free(u.below);
    brt_free(u.above);
    brt_list_free(&u.lists);
    return status;
}

brt_rows brt_rows_of(const brt_stored_matrix *stored) {
    return (brt_rows){stored->n, stored->starts, stored->columns, NULL};
}

brt_rows brt_transpose(const brt_stored_matrix *stored) {
    const int32_t n = stored->n;
    int32_t *starts = BRT_NEW_ZEROED(int32_t, (int64_t)n + 2);
    int32_t *rows = BRT_NEW(int32_t, stored->entries);
    int32_t *places = BRT_NEW(int32_t, stored->entries);
    const brt_rows transpose = {n, starts, rows, places};
    if (!starts || !rows || !places) {
        brt_machine_lacks_memory(stored->machine);
        return transpose;
    }
    for (int32_t entry = 0; entry < stored->entries; entry++) {
        starts[(int64_t)stored->columns[entry] + 2]++;
    }
    for (int64_t column = 0; column < n; column++) {
        starts[column + 2] += starts[column + 1];
    }
    for (int32_t row = 0; row < n; row++) {
        for (int32_t entry = stored->starts[row]; entry < stored->starts[row + 1]; entry++) {
            const int32_t at = starts[stored->columns[entry] + 1]++;
            rows[at] = row;
            places[at] = entry;
        }
    }
    return transpose;
}

void brt_rows_free(brt_rows *rows) {
    brt_free((void *)rows->starts);
    brt_free((void *)rows->indices);
    brt_free((void *)rows->places);
    *rows = (brt_rows){0};
}
