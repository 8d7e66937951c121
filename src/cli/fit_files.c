#include "cli/fit_files.h"

#include "base/error.h"
#include "cli/fit_http.h"

#include <stdlib.h>

berth_status fit_open_repository(fit_files *files, const brt_settings *settings,
                                 berth_error *error) {
    const char *const *given = settings->given;
    http_trust(hub_endpoint(), given[FLAG_TOKEN] ? given[FLAG_TOKEN] : getenv("HF_TOKEN"));
    return given[FLAG_REPOSITORY] && !files->own[FILE_MODEL]
               ? hub_open(given[FLAG_REPOSITORY], given[FLAG_OFFLINE], &files->repository, error)
               : BERTH_OK;
}

static void take_from(const hub_repository *repository, const hub_file *file, fit_files *files,
                      int kind) {
    if (file) {
        hub_locate(repository, file, files->located[kind]);
        files->names[kind] = files->located[kind];
    }
}

static berth_status refuse_choice(const hub_repository *repository, const char *path,
                                  berth_error *error) {
    return brt_fail(error, BERTH_BAD_FILE, "%s has no %s %s; 'berth fit -hf %s' lists its models",
                    repository->name, path ? "file" : "quantisation", path ? path : repository->tag,
                    repository->name);
}

static berth_status find_draft(fit_files *files, const brt_settings *settings, berth_error *error) {
    hub_repository repository;
    berth_status status = hub_open(settings->given[FLAG_DRAFT_REPOSITORY],
                                   settings->given[FLAG_OFFLINE], &repository, error);
    const hub_file *file = status ? NULL : hub_find_model(&repository, NULL, repository.tag);
    if (!status && !file) {
        status = refuse_choice(&repository, NULL, error);
    }
    const hub_file *predictor =
        file && settings->predicts ? hub_find_companion(&repository, file, "mtp-") : NULL;
    take_from(&repository, predictor ? predictor : file, files, FILE_DRAFT);
    brt_list_free(&repository.files);
    return status;
}

static const char *first_of(const char *a, const char *b, const char *c) {
    return a ? a : b ? b : c;
}

berth_status fit_name_files(fit_files *files, const brt_settings *settings, const hub_file *model,
                            berth_error *error) {
    const char *const *given = settings->given;
    const char **names = files->names;
    const hub_repository *repository = &files->repository;
    names[FILE_MODEL] = first_of(files->own[FILE_MODEL], given[FLAG_MODEL_URL], given[FLAG_MODEL]);
    names[FILE_DRAFT] = first_of(files->own[FILE_DRAFT], given[FLAG_DRAFT], NULL);
    names[FILE_PROJECTOR] =
        first_of(files->own[FILE_PROJECTOR], given[FLAG_PROJECTOR_URL], given[FLAG_PROJECTOR]);
    berth_status status = given[FLAG_DRAFT_REPOSITORY] && !files->own[FILE_DRAFT]
                              ? find_draft(files, settings, error)
                              : BERTH_OK;
    if (status || !*repository->name) {
        return status;
    }
    model =
        model ? model : hub_find_model(repository, given[FLAG_REPOSITORY_FILE], repository->tag);
    if (!model) {
        return refuse_choice(repository, given[FLAG_REPOSITORY_FILE], error);
    }
    take_from(repository, model, files, FILE_MODEL);
    /* llama.cpp fetches these two unasked. */
    if (!names[FILE_PROJECTOR] && !given[FLAG_NO_PROJECTOR]) {
        take_from(repository, hub_find_companion(repository, model, "mmproj"), files,
                  FILE_PROJECTOR);
    }
    if (!names[FILE_DRAFT] && settings->predicts) {
        take_from(repository, hub_find_companion(repository, model, "mtp-"), files, FILE_DRAFT);
    }
    return BERTH_OK;
}

void fit_files_free(fit_files *files) {
    brt_list_free(&files->repository.files);
    http_finish();
}
