#include "cli/fit_list.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "cli/cli.h"
#include "cli/fit_http.h"
#include "cli/fit_report.h"
#include "cli/json.h"
#include "fit/fit.h"
#include "observe/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const hub_file *file;
    int64_t bytes;
} edition;

static int by_size(const void *a, const void *b) {
    int64_t difference = ((const edition *)a)->bytes - ((const edition *)b)->bytes;
    return (difference > 0) - (difference < 0);
}

/* What to put after the colon; or nothing, if that would make llama.cpp take another file. */
static void choose_tag(const hub_repository *repository, const hub_file *file, char tag[64]) {
    hub_read_tag(file, tag);
    if (hub_find_model(repository, NULL, tag) != file) {
        *tag = '\0';
    }
}

static void print_row(const char *tag, edition each, const berth_fit_plan *plan,
                      const char *failure) {
    char name[sizeof each.file->path + 8];
    snprintf(name, sizeof name, "%s%s", *tag ? "" : "-hff ", *tag ? tag : each.file->path);
    brt_make_printable(name, strlen(name));
    printf("%-14s %8.1f ", name, (double)each.bytes / (double)BRT_GIB);
    if (!plan) {
        printf(" %s\n", failure);
    } else if (!plan->fits) {
        printf(" does not fit: %" PRId64 " MiB short of %s\n",
               brt_divide_up(plan->shortfall_bytes, BRT_MIB), plan->limit);
    } else {
        char speed[32];
        fit_format_speed(plan->speed, speed, sizeof speed);
        printf("%9" PRId64 " %11d %12.1f  %s\n", plan->context, plan->gpu_layers,
               (double)plan->host->model_bytes / (double)BRT_GIB, speed);
    }
    fflush(stdout);
}

static json_t *row_json(const char *tag, edition each, const berth_fit_plan *plan,
                        const char *failure) {
    return json_pack("{so so sI so so}", "quantisation", text_or_null(tag), "file",
                     fit_any_text(each.file->path), "bytes", (json_int_t)each.bytes, "plan",
                     plan ? fit_plan_json(plan, plan->arguments) : json_null(), "error",
                     text_or_null(plan ? "" : failure));
}

/* A fault of one file is a row. Any other, such as the network's, ends the list. */
static int list_editions(const edition editions[], int count, fit_files *files,
                         const brt_settings *settings, berth_fit_options options, json_t **rows) {
    int exit_status = EXIT_CANNOT;
    for (int i = 0; i < count; i++) {
        berth_fit_plan *plan = NULL;
        berth_error error;
        berth_status status = fit_name_files(files, settings, editions[i].file, &error);
        options.draft = files->names[FILE_DRAFT];
        options.projector = files->names[FILE_PROJECTOR];
        status = status ? status
                        : brt_fit(files->names[FILE_MODEL], &options,
                                  (brt_fit_services){.open_url = http_open}, &plan, &error);
        if (!plan && status != BERTH_BAD_FILE && status != BERTH_UNSUPPORTED) {
            return cli_fail(&error);
        }
        berth_set_log(NULL); /* the next would have the same warnings */
        char tag[64];
        choose_tag(&files->repository, editions[i].file, tag);
        if (rows) {
            *rows = with_item(*rows, row_json(tag, editions[i], plan, error.message));
        } else {
            print_row(tag, editions[i], plan, error.message);
        }
        exit_status = plan && plan->fits ? EXIT_DONE : exit_status;
        berth_fit_plan_free(plan);
    }
    return exit_status;
}

int fit_list_repository(fit_files *files, const brt_settings *settings, berth_fit_options options,
                        bool json) {
    const hub_repository *repository = &files->repository;
    const hub_file *all = repository->files.items;
    edition *editions = BRT_NEW(edition, repository->files.count);
    if (!editions) {
        return cli_print_json(NULL);
    }
    int count = 0;
    for (int64_t i = 0; i < repository->files.count; i++) {
        if (hub_is_model(&all[i])) {
            editions[count++] = (edition){&all[i], hub_model_bytes(repository, &all[i])};
        }
    }
    qsort(editions, (size_t)count, sizeof *editions, by_size);
    options.server = NULL;
    json_t *rows = json_array();
    if (!json) {
        printf("%-14s %8s %9s %11s %12s  %s\n", "quantisation", "GiB", "context", "GPU layers",
               "GiB on host", "tokens a second (estimate)");
    }
    int exit_status = list_editions(editions, count, files, settings, options, json ? &rows : NULL);
    brt_free(editions);
    if (!json || (rows && json_array_size(rows) < (size_t)count)) {
        json_decref(rows);
        return exit_status;
    }
    int printed =
        cli_print_json(json_pack("{ss so}", "repository", repository->name, "quantisations", rows));
    return printed ? printed : exit_status;
}
