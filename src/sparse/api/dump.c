#include "sparse/api/dump.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/file.h"
#include "sparse/linalg/spmat.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct brt_dumper {
    char *folder;
    int rows;
    int cols;
    brt_matrix matrix; /* padded to a square */
    brt_queue host;
    brt_spmat stored;
    const double *at_hand;
};

static berth_status store(brt_dumper *self, const berth_matrix *given, const berth_solver *solver,
                          berth_error *error) {
    const bool is_symmetric = given->kind == BERTH_SYMMETRIC && given->triangle != BERTH_BOTH;
    berth_matrix square;
    berth_status status = brt_copy_as_triplets(given, &square, error);
    square.rows = square.cols = brt_max(given->rows, given->cols);
    if (!status) {
        status = is_symmetric
                     ? brt_import_symmetric(&square, 1, &self->matrix, error)
                     : brt_import_general(&square, (brt_unfolding){0}, 1, &self->matrix, error);
    }
    status = status ? status : brt_complete_matrix(&self->matrix, false, false, 1, error);
    self->matrix.type = brt_type_of(solver);
    self->matrix.is_hermitian =
        is_symmetric && solver->kind == BERTH_HERMITIAN && brt_is_complex(self->matrix.type);
    brt_matrix_free(&square);
    return status;
}

berth_status brt_dumper_start(const berth_matrix *matrix, const berth_solver *solver,
                              brt_dumper **dumper, berth_error *error) {
    const char *folder = secure_getenv("BERTH_DUMP");
    if (!folder || !*folder) {
        return BERTH_OK;
    }
    brt_dumper *self = *dumper = BRT_NEW(brt_dumper, 1);
    if (!self) {
        return brt_no_memory(error, "BERTH_DUMP");
    }
    *self =
        (brt_dumper){brt_copy_text(folder), (int)matrix->rows, (int)matrix->cols, .at_hand = NULL};
    berth_status status = store(self, matrix, solver, error);
    if (status) {
        return status;
    }
    const int batch = solver->options.batch;
    brt_queue_start(&self->host, NULL, 1);
    brt_plan_spmat(&self->host, &self->matrix, 1, batch, (int64_t)batch * self->matrix.given,
                   &self->stored);
    return self->folder && !brt_queue_status(&self->host, NULL)
               ? brt_queue_reserve(&self->host, error)
               : brt_no_memory(error, "BERTH_DUMP");
}

void brt_dumper_free(brt_dumper *dumper) {
    if (dumper) {
        brt_queue_free(&dumper->host);
        brt_release_matrix(&dumper->matrix);
        brt_free(dumper->folder);
        brt_free(dumper);
    }
}

/* The caller's locale may have another sign for the point. */
static void write_real(FILE *stream, double value) {
    char text[48];
    snprintf(text, sizeof text, "%.17g", value);
    const int whole = (int)strspn(text, "-0123456789");
    const size_t point = strcspn(text + whole, "0123456789ein");
    fprintf(stream, " %.*s%s%s", whole, text, point ? "." : "", text + whole + point);
}

static void write_entry(const brt_dumper *self, FILE *stream, int row, int column,
                        brt_number value) {
    fprintf(stream, "%d %d", row + 1, column + 1);
    write_real(stream, __real__ value);
    if (self->host.is_complex) {
        write_real(stream, __imag__ value);
    }
    fputc('\n', stream);
}

/* With no stream, it only counts. A symmetric row, from its diagonal on, is a lower column. */
static int write_entries(const brt_dumper *self, FILE *stream) {
    const brt_matrix *m = &self->matrix;
    int count = 0;
    for (int32_t i = 0; i < m->n; i++) {
        for (int32_t k = m->is_symmetric ? brt_diagonal_entry(m, i) : m->rows.rowptr[i];
             k < m->rows.rowptr[i + 1]; k++) {
            const int32_t j = m->rows.columns[k];
            const int32_t index = brt_value_index(&m->rows, k);
            const brt_number value =
                brt_read_number(brt_queue_type(&self->host), self->at_hand, index);
            const bool is_absent = brt_source_of(m, index) == SOURCE_ZERO && value == 0;
            count += !is_absent;
            if (stream && !is_absent) {
                write_entry(self, stream, m->is_symmetric ? j : i, m->is_symmetric ? i : j, value);
            }
        }
    }
    return count;
}

static void write_matrix(FILE *stream, const void *content) {
    const brt_dumper *self = content;
    fprintf(stream, "%%%%MatrixMarket matrix coordinate %s %s\n%d %d %d\n",
            self->host.is_complex ? "complex" : "real",
            self->matrix.is_hermitian   ? "hermitian"
            : self->matrix.is_symmetric ? "symmetric"
                                        : "general",
            self->rows, self->cols, write_entries(self, NULL));
    write_entries(self, stream);
}

static berth_status take(const brt_spmat *a, brt_gpu *gpu, const void *array, bool is_diagonal,
                         berth_error *error) {
    const int64_t count = (int64_t)a->batch * (is_diagonal ? a->form->n : a->form->given);
    berth_status status =
        brt_fetch(gpu, array, 0, a->scratch, count * brt_scalar_bytes(a->form->type), error);
    if (!status && is_diagonal) {
        brt_take_diagonal(a, a->scratch);
    } else if (!status) {
        status = brt_take_values(a, a->scratch, error);
    }
    return status ? status : brt_check_values(a, error);
}

void brt_dump(brt_dumper *dumper, brt_gpu *gpu, const void *array, bool is_diagonal) {
    static atomic_uint serial;
    if (!dumper) {
        return;
    }
    berth_error error;
    berth_status status = take(&dumper->stored, gpu, array, is_diagonal, &error);
    mkdir(dumper->folder, ACCESSPERMS);
    for (int64_t member = 0; !status && member < dumper->stored.batch; member++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%d-%04u.mtx", dumper->folder, (int)getpid(), ++serial);
        dumper->at_hand =
            dumper->stored.values + brt_doubles(&dumper->host, member * dumper->matrix.value_count);
        status = brt_write_file(path, write_matrix, dumper, &error);
    }
    if (status) {
        brt_log(BERTH_LOG_WARNING, "BERTH_DUMP: %s", error.message);
    }
}
