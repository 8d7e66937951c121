#include "sparse/dump.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "os/file.h"
#include "sparse/arrays.h"
#include "sparse/iterative/stored.h"
#include "sparse/matrix/entries.h"

#include <limits.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct brt_dumper {
    char *folder;
    int rows;
    int cols;
    int batch;
    brt_machine host;
    brt_stored_matrix matrix; /* padded to a square; its values are those of the member at hand */
    double *values;           /* of every member */
    double *fetched;
};

static berth_status store(brt_dumper *self, const berth_matrix *matrix, berth_error *error) {
    berth_matrix square;
    berth_status status = brt_copy_as_triplets(matrix, &square, error);
    square.rows = square.cols = brt_max(matrix->rows, matrix->cols);
    brt_matrix_form form = {.is_symmetric =
                                matrix->kind == BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH};
    status = status ? status : brt_store_matrix(&self->host, &square, form, &self->matrix, error);
    brt_matrix_free(&square);
    return status ? status : brt_machine_reserve(&self->host, error);
}

berth_status brt_dumper_start(const berth_matrix *matrix, int batch, brt_dumper **dumper,
                              berth_error *error) {
    const char *folder = secure_getenv("BERTH_DUMP");
    if (!folder || !*folder) {
        return BERTH_OK;
    }
    brt_dumper *self = *dumper = BRT_NEW(brt_dumper, 1);
    if (!self) {
        return brt_no_memory(error, "BERTH_DUMP");
    }
    *self =
        (brt_dumper){brt_copy_text(folder), (int)matrix->rows, (int)matrix->cols, .batch = batch};
    brt_machine_start(&self->host, NULL, 1);
    berth_status status = store(self, matrix, error);
    if (status) {
        return status;
    }
    self->values = BRT_NEW_ZEROED(double, (int64_t)batch * self->matrix.entries);
    self->fetched = BRT_NEW(double, brt_max(self->matrix.given, self->matrix.n));
    return self->folder && self->values && self->fetched ? BERTH_OK
                                                         : brt_no_memory(error, "BERTH_DUMP");
}

void brt_dumper_free(brt_dumper *dumper) {
    if (dumper) {
        brt_machine_free(&dumper->host);
        brt_free(dumper->folder);
        brt_free(dumper->values);
        brt_free(dumper->fetched);
        brt_free(dumper);
    }
}

/* With no stream, it only counts. A symmetric row, from its diagonal on, is a lower column. */
static int write_entries(const brt_stored_matrix *m, FILE *stream) {
    bool is_symmetric = m->form.is_symmetric;
    int count = 0;
    for (int32_t i = 0; i < m->n; i++) {
        for (int32_t k = is_symmetric ? m->diagonals[i] : m->starts[i]; k < m->starts[i + 1]; k++) {
            bool is_absent = m->sources[k] == SOURCE_ZERO && m->values[k] == 0;
            count += !is_absent;
            if (stream && !is_absent) {
                fprintf(stream, "%d %d %.17g\n", (is_symmetric ? m->columns[k] : i) + 1,
                        (is_symmetric ? i : m->columns[k]) + 1, m->values[k]);
            }
        }
    }
    return count;
}

static void write_matrix(FILE *stream, const void *content) {
    const brt_dumper *self = content;
    /* The caller's locale may write a comma for the point. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    fprintf(stream, "%%%%MatrixMarket matrix coordinate real %s\n%d %d %d\n",
            self->matrix.form.is_symmetric ? "symmetric" : "general", self->rows, self->cols,
            write_entries(&self->matrix, NULL));
    write_entries(&self->matrix, stream);
    uselocale(callers);
    freelocale(plain);
}

static berth_status dump_member(brt_dumper *self, brt_gpu *gpu, int64_t member, const double *array,
                                bool is_diagonal, berth_error *error) {
    brt_stored_matrix *m = &self->matrix;
    m->values = self->values + member * m->entries;
    int64_t bytes = (is_diagonal ? m->n : m->given) * (int64_t)sizeof *array;
    berth_status status = brt_fetch(gpu, array, member * bytes, self->fetched, bytes, error);
    if (status ||
        (status = (is_diagonal ? brt_take_diagonal : brt_take_values)(m, self->fetched, error))) {
        return status;
    }
    static atomic_uint serial;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%04u.mtx", self->folder, (int)getpid(), ++serial);
    mkdir(self->folder, ACCESSPERMS);
    return brt_write_file(path, write_matrix, self, error);
}

void brt_dump(brt_dumper *dumper, brt_gpu *gpu, const double *array, bool is_diagonal) {
    for (int member = 0; dumper && member < dumper->batch; member++) {
        berth_error error;
        if (dump_member(dumper, gpu, member, array, is_diagonal, &error)) {
            brt_log(BERTH_LOG_WARNING, "BERTH_DUMP: %s", error.message);
        }
    }
}
