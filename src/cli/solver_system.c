#include "cli/solver_system.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/interrupts.h"
#include "os/threads.h"
#include "sparse/driver/solver.h"
#include "sparse/matrix/counting_sort.h"
#include "sparse/matrix/market.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Up to this many, empty rows are left for the factorisation to find. Each takes about 1 KiB. */
enum { MOST_EMPTY_ROWS = 20000 };

int divert_output(void) {
    fflush(stdout);
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output >= 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    return output;
}

void restore_output(int output) {
    if (output >= 0) {
        fflush(stdout);
        dup2(output, STDOUT_FILENO);
        close(output);
    }
}

/* Entries on both sides are no one triangle, so --symmetric holds only if the sides agree. */
static berth_status check_symmetry(const char *path, const berth_matrix *matrix, berth_scalar type,
                                   berth_error *error) {
    brt_matrix folded = {0};
    double *values = NULL;
    berth_status status = brt_check_entries(matrix, 1, error);
    status = status ? status : brt_import_symmetric(matrix, 1, &folded, error);
    folded.type = type;
    if (!status &&
        (status = brt_gather_on_host(&folded, NULL, matrix->values, 1, &values, error))) {
        brt_describe(error, status, "%s has entries on both sides, and despite --symmetric %s",
                     path, error->message);
    }
    brt_free(values);
    brt_release_matrix(&folded);
    return status;
}

static berth_status settle_triangle(const char *path, const solver_flags *flags,
                                    berth_matrix *matrix, berth_error *error) {
    const int32_t *rows = matrix->indices;
    const int32_t *columns = matrix->column_indices;
    bool above = false;
    bool below = false;
    bool has_nonzero = false;
    for (int64_t k = 0; k < matrix->entries; k++) {
        above |= rows[k] < columns[k];
        below |= rows[k] > columns[k];
        has_nonzero |=
            rows[k] != columns[k] && brt_read_number(type_of(flags), matrix->values, k) != 0;
    }
    if (above && below && flags->symmetric) {
        return check_symmetry(path, matrix, type_of(flags), error);
    }
    if (above == below || !has_nonzero) {
        return BERTH_OK;
    }
    if (flags->symmetric) {
        matrix->kind = BERTH_SYMMETRIC;
        matrix->triangle = above ? BERTH_UPPER : BERTH_LOWER;
        return BERTH_OK;
    }
    berth_error hint;
    brt_describe(&hint, BERTH_NOT_SYMMETRIC,
                 "%s is marked general and has entries only %s the diagonal; if they stand for a "
                 "symmetric matrix, add --symmetric",
                 path, above ? "above" : "below");
    berth_method method = flags->options.method;
    if (method == BERTH_METHOD_AUTO) {
        brt_log(BERTH_LOG_WARNING, "solving a triangular system: %s", hint.message);
    }
    bool needs_symmetry = method == BERTH_METHOD_LDL || method == BERTH_METHOD_CG ||
                          method == BERTH_METHOD_MINRES || method == BERTH_METHOD_IC0;
    return needs_symmetry ? brt_pass_on(error, &hint) : BERTH_OK;
}

berth_status read_system(const char *path, solver_flags *flags, berth_matrix *matrix,
                         berth_error *error) {
    berth_scalar type;
    berth_status status =
        brt_read_matrix(path, brt_thread_count(flags->options.threads), matrix, &type, error);
    flags->options.scalar = type;
    if (status) {
        return status;
    }
    bool is_square = matrix->rows == matrix->cols;
    if (brt_max(matrix->rows, matrix->cols) > 2 * matrix->entries + MOST_EMPTY_ROWS) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s claims %" PRId64 " %s, but with %" PRId64 " entries most are empty%s",
                        path, brt_max(matrix->rows, matrix->cols),
                        matrix->rows < matrix->cols ? "columns" : "rows", matrix->entries,
                        is_square ? " and the matrix is singular" : "; leave those out");
    }
    if (!is_square && flags->symmetric) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "%s is %" PRId64 " by %" PRId64 ", so it cannot be symmetric", path,
                        matrix->rows, matrix->cols);
    }
    return matrix->kind == BERTH_GENERAL && is_square ? settle_triangle(path, flags, matrix, error)
                                                      : BERTH_OK;
}

typedef struct {
    berth_matrix from;
    berth_matrix to;
    berth_scalar type;
    bool mirrors;
} row_sort;

static void move_triplets(void *context, int32_t first, int32_t end, int32_t *cursors,
                          bool stores) {
    const row_sort *s = context;
    const int32_t *rows = s->mirrors ? s->from.column_indices : s->from.indices;
    const int32_t *columns = s->mirrors ? s->from.indices : s->from.column_indices;
    for (int32_t k = first; k < end; k++) {
        const int32_t at = cursors[rows[k] - 1]++;
        if (stores) {
            ((int32_t *)s->to.indices)[at] = rows[k];
            ((int32_t *)s->to.column_indices)[at] = columns[k];
            brt_write_number(s->type, (void *)s->to.values, at,
                             brt_read_number(s->type, s->from.values, k));
        }
    }
}

/* A symmetric matrix goes to its upper triangle, which is what solvers by rows take. */
berth_status sort_by_rows(berth_matrix *matrix, berth_scalar type, int32_t **starts,
                          berth_error *error) {
    const int32_t count = (int32_t)matrix->entries;
    row_sort s = {*matrix, *matrix, type,
                  matrix->kind == BERTH_SYMMETRIC && matrix->triangle == BERTH_LOWER};
    s.to.triangle = s.mirrors ? BERTH_UPPER : matrix->triangle;
    s.to.indices = BRT_NEW(int32_t, count);
    s.to.column_indices = BRT_NEW(int32_t, count);
    s.to.values = brt_allocate(count, (size_t)brt_scalar_bytes(type));
    *starts = BRT_NEW(int32_t, matrix->rows + 1);
    const bool done =
        s.to.indices && s.to.column_indices && s.to.values && *starts &&
        brt_counting_sort((brt_sorting){count, NULL, (int32_t)matrix->rows, move_triplets, &s}, 1,
                          *starts);
    for (int64_t row = 0; done && row <= matrix->rows; row++) {
        (*starts)[row]++;
    }
    brt_matrix_free(done ? &s.from : &s.to);
    *matrix = done ? s.to : s.from;
    return done ? BERTH_OK : brt_no_memory(error, "the matrix's rows");
}

typedef struct {
    berth_triangle side;
    bool transposes;
    bool conjugates;
    berth_scalar type;
    const double *x;
    double *y;
    double *row_sums;
} product;

static void add_entry(const product *p, int32_t row, int32_t column, brt_number value) {
    if (p->side == (row < column ? BERTH_LOWER : BERTH_UPPER) && row != column) {
        return;
    }
    const int32_t to = p->transposes ? column : row;
    const brt_number term = (p->conjugates ? brt_conjugate(value) : value) *
                            brt_read_number(p->type, p->x, p->transposes ? row : column);
    brt_write_number(p->type, p->y, to, brt_read_number(p->type, p->y, to) + term);
    if (p->row_sums) {
        p->row_sums[to] += brt_magnitude(value);
    }
}

void multiply_add(const berth_matrix *matrix, const solver_flags *flags, const double *x, double *y,
                  double *row_sums) {
    const berth_options *options = &flags->options;
    bool takes_stored_side = options->method == BERTH_METHOD_TRIANGULAR && !options->triangle;
    product p = {takes_stored_side ? matrix->triangle : options->triangle,
                 flags->solve.transpose,
                 flags->solve.conjugate,
                 type_of(flags),
                 x,
                 y,
                 row_sums};
    for (int64_t k = 0; k < matrix->entries; k++) {
        int32_t row = ((const int32_t *)matrix->indices)[k] - 1;
        int32_t column = ((const int32_t *)matrix->column_indices)[k] - 1;
        const brt_number value = brt_read_number(p.type, matrix->values, k);
        if (row != column || !options->unit_diagonal) {
            add_entry(&p, row, column, value);
        }
        if (row != column && matrix->kind != BERTH_GENERAL && matrix->triangle != BERTH_BOTH) {
            add_entry(&p, column, row,
                      matrix->kind == BERTH_HERMITIAN ? brt_conjugate(value) : value);
        }
    }
    for (int32_t row = 0; options->unit_diagonal && row < brt_min(matrix->rows, matrix->cols);
         row++) {
        add_entry(&p, row, row, 1);
    }
}

berth_status analyse_quietly(const berth_matrix *matrix, const berth_options *options,
                             berth_solver **solver, berth_error *error) {
    int output = divert_output();
    berth_status status = berth_analyse(matrix, options, solver, error);
    restore_output(output);
    return status;
}

berth_status save_ordering(const berth_solver *solver, const solver_flags *flags,
                           berth_error *error) {
    if (!flags->save_ordering) {
        return BERTH_OK;
    }
    brt_hold_interrupts(flags->save_ordering);
    berth_status status = berth_save_ordering(solver, flags->save_ordering, error);
    brt_release_interrupts();
    return status;
}

berth_status make_earlier_factor(solver_flags *flags, berth_error *error) {
    if (!flags->factor_path) {
        return BERTH_OK;
    }
    solver_flags own = {.options = {.size = sizeof own.options,
                                    .device = flags->options.device,
                                    .threads = flags->options.threads,
                                    .ordering = flags->options.ordering,
                                    .ordering_file = flags->options.ordering_file,
                                    .memory_limit = flags->options.memory_limit,
                                    .precision = flags->options.precision,
                                    .pivoting = flags->options.pivoting,
                                    .pivot_threshold = flags->options.pivot_threshold,
                                    .expected_factorisations = 1},
                        .symmetric = flags->symmetric};
    berth_matrix matrix;
    berth_status status = read_system(flags->factor_path, &own, &matrix, error);
    if (!status) {
        status = analyse_quietly(&matrix, &own.options, &flags->options.factor, error);
        status = status
                     ? status
                     : berth_factor_as(flags->options.factor, type_of(&own), matrix.values, error);
        if (status) {
            brt_describe(error, status, "%s: %s", flags->factor_path, error->message);
        }
    }
    brt_matrix_free(&matrix);
    flags->options.precision = BERTH_DOUBLE;
    return status;
}
