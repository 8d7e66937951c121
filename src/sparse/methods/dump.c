#include "sparse/methods/dump.h"

#include "base/file.h"
#include "base/memory.h"
#include "sparse/arrays.h"

#include <limits.h>
#include <locale.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const brt_pattern *pattern;
    const double *values;
} lower_triangle;

static void write_matrix(FILE *stream, const void *content) {
    const lower_triangle *matrix = content;
    const brt_pattern *pattern = matrix->pattern;
    /* The caller's locale may write a comma for the point. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    fprintf(stream, "%%%%MatrixMarket matrix coordinate real symmetric\n%d %d %d\n", pattern->n,
            pattern->n, pattern->entries);
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t e = pattern->starts[j]; e < pattern->starts[j + 1]; e++) {
            fprintf(stream, "%d %d %.17g\n", pattern->rows[e] + 1, j + 1, matrix->values[e]);
        }
    }
    uselocale(callers);
    freelocale(plain);
}

static berth_status dump_member(brt_dumper *dumper, int64_t member, const double *array,
                                bool is_diagonal, double *fetched, berth_error *error) {
    const berth_solver *solver = dumper->solver;
    const brt_pattern *pattern = dumper->pattern;
    double *values = dumper->values + member * pattern->entries;
    int64_t bytes = (is_diagonal ? pattern->n : pattern->given) * (int64_t)sizeof *array;
    berth_status status =
        brt_fetch(solver->place.gpu, array, member * bytes, fetched, bytes, error);
    if (status ||
        (!is_diagonal && (status = brt_pattern_gather(pattern, fetched, values, error)))) {
        return status;
    }
    for (int32_t j = 0; is_diagonal && j < pattern->n; j++) {
        values[pattern->starts[j]] = fetched[j];
    }
    static atomic_uint serial;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%04u.mtx", solver->dump_folder, (int)getpid(), ++serial);
    return brt_write_file(path, write_matrix, &(lower_triangle){pattern, values}, error);
}

void brt_dump(brt_dumper *dumper, const double *array, bool is_diagonal) {
    const berth_solver *solver = dumper->solver;
    const brt_pattern *pattern = dumper->pattern;
    if (!solver->dump_folder) {
        return;
    }
    if (!dumper->values && !is_diagonal) {
        dumper->values = BRT_NEW(double, (int64_t)solver->options.batch * pattern->entries);
        mkdir(solver->dump_folder, ACCESSPERMS);
    }
    berth_error error;
    double *fetched = BRT_NEW(double, is_diagonal ? pattern->n : pattern->given);
    berth_status status = fetched && dumper->values ? BERTH_OK : brt_no_memory(&error, "a copy");
    for (int member = 0; member < solver->options.batch && !status; member++) {
        status = dump_member(dumper, member, array, is_diagonal, fetched, &error);
    }
    brt_free(fetched);
    if (status) {
        brt_log(BERTH_LOG_WARNING, "BERTH_DUMP: %s", error.message);
    }
}
