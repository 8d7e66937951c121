/* From the caller's values to the pattern's. */
#include "sparse/matrix/pattern.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdbool.h>

static double add_links(brt_link_cursor *links, int32_t entry, const double *given, double sum) {
    for (; brt_has_link(links, entry); links->next++) {
        sum += given[links->next->source];
    }
    return sum;
}

/* `row` and `column` are the lower triangle's. */
static berth_status not_finite(const brt_pattern *pattern, int32_t row, int32_t column, bool above,
                               double value, berth_error *error) {
    return brt_fail(error, BERTH_NOT_FINITE, "the value at row %d, column %d is %s",
                    (above ? column : row) + pattern->base, (above ? row : column) + pattern->base,
                    isnan(value) ? "NaN" : "infinite");
}

static berth_status check_mirror(const brt_pattern *pattern, int32_t row, int32_t column,
                                 double lower, double upper, berth_error *error) {
    if (lower == upper) {
        return BERTH_OK;
    }
    if (!isfinite(upper)) {
        return not_finite(pattern, row, column, true, upper, error);
    }
    if (fabs(lower - upper) <= BRT_SYMMETRY_TOLERANCE * fmax(fabs(lower), fabs(upper))) {
        return BERTH_OK;
    }
    bool one_sided =
        pattern->mirror_count == 0 ||
        pattern->given - pattern->mirror_count - pattern->duplicate_count <= pattern->n;
    row += pattern->base;
    column += pattern->base;
    return brt_fail(
        error, BERTH_NOT_SYMMETRIC,
        "the matrix is not symmetric: row %d, column %d holds %.16g, but row %d, column "
        "%d holds %.16g%s",
        row, column, lower, column, row, upper,
        one_sided && (lower == 0 || upper == 0) ? "; if one triangle stands for both, declare it so"
                                                : "");
}

/* The usual case, with one value for each entry. It says whether all were finite. */
static bool gather_plainly(const brt_pattern *pattern, const double *given, double *values) {
    bool finite = true;
    for (int32_t entry = 0; entry < pattern->entries; entry++) {
        int32_t source = pattern->sources[entry];
        double value = source < 0 ? 0 : given[source];
        values[entry] = value;
        finite &= isfinite(value) != 0;
    }
    return finite;
}

berth_status brt_pattern_gather(const brt_pattern *pattern, const double *given, double *values,
                                berth_error *error) {
    if (values && !pattern->both_triangles && pattern->duplicate_count == 0 &&
        gather_plainly(pattern, given, values)) {
        return BERTH_OK;
    }
    brt_link_cursor duplicates = brt_links(pattern->duplicates, pattern->duplicate_count);
    brt_link_cursor mirrors = brt_links(pattern->mirrors, pattern->mirror_count);
    for (int32_t column = 0; column < pattern->n; column++) {
        for (int32_t entry = pattern->starts[column]; entry < pattern->starts[column + 1];
             entry++) {
            int32_t row = pattern->rows[entry];
            int32_t source = pattern->sources[entry];
            double value = add_links(&duplicates, entry, given, source < 0 ? 0 : given[source]);
            if (!isfinite(value)) {
                return not_finite(pattern, row, column, pattern->triangle == BERTH_UPPER, value,
                                  error);
            }
            if (pattern->both_triangles && row != column) {
                double upper = add_links(&mirrors, entry, given, 0);
                berth_status status = check_mirror(pattern, row, column, value, upper, error);
                if (status) {
                    return status;
                }
            }
            if (values) {
                values[entry] = value;
            }
        }
    }
    return BERTH_OK;
}

berth_status brt_pattern_triplets(const brt_pattern *pattern, berth_matrix *matrix,
                                  berth_error *error) {
    int32_t *later = BRT_NEW(int32_t, pattern->given);
    int32_t *earlier = BRT_NEW(int32_t, pattern->given);
    bool is_upper = pattern->triangle == BERTH_UPPER;
    *matrix = (berth_matrix){.rows = pattern->n,
                             .cols = pattern->n,
                             .layout = BERTH_TRIPLETS,
                             .kind = pattern->both_triangles ? BERTH_GENERAL : BERTH_SYMMETRIC,
                             .triangle = pattern->triangle,
                             .base = pattern->base,
                             .indices = is_upper ? earlier : later,
                             .column_indices = is_upper ? later : earlier,
                             .entries = pattern->given};
    if (!later || !earlier) {
        return brt_no_memory(error, "the matrix's pattern");
    }
    brt_link_cursor duplicates = brt_links(pattern->duplicates, pattern->duplicate_count);
    brt_link_cursor mirrors = brt_links(pattern->mirrors, pattern->mirror_count);
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t entry = pattern->starts[j]; entry < pattern->starts[j + 1]; entry++) {
            int32_t row = pattern->rows[entry] + pattern->base;
            int32_t column = j + pattern->base;
            if (pattern->sources[entry] >= 0) {
                later[pattern->sources[entry]] = row;
                earlier[pattern->sources[entry]] = column;
            }
            for (; brt_has_link(&duplicates, entry); duplicates.next++) {
                later[duplicates.next->source] = row;
                earlier[duplicates.next->source] = column;
            }
            for (; brt_has_link(&mirrors, entry); mirrors.next++) {
                later[mirrors.next->source] = column;
                earlier[mirrors.next->source] = row;
            }
        }
    }
    return BERTH_OK;
}

berth_status brt_set_diagonal(const brt_pattern *pattern, const double *diagonal, double *values,
                              berth_error *error) {
    for (int32_t j = 0; j < pattern->n; j++) {
        if (!isfinite(diagonal[j])) {
            return brt_fail(error, BERTH_NOT_FINITE, "the diagonal's entry in row %d is %g",
                            j + pattern->base, diagonal[j]);
        }
        if (values) {
            values[pattern->starts[j]] = diagonal[j];
        }
    }
    return BERTH_OK;
}
