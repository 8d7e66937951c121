#include "fit/plan/job.h"

#include "base/error.h"
#include "base/words.h"
#include "fit/network/projector.h"

#include <limits.h>
#include <string.h>

/* A LoRA adapter's matrices go where the matrices that they alter are. */
static berth_status read_adapter(const char *path, brt_job *job, berth_error *error) {
    brt_gguf file = {0};
    berth_status status = brt_gguf_read(path, NULL, &file, error);
    for (int i = 0; i < file.tensor_count && !status; i++) {
        int block = brt_parse_tensor_name(file.tensors[i].name).block;
        job->adapter_bytes[block >= 0 && block < job->model.blocks ? block : job->model.blocks] +=
            file.tensors[i].bytes;
    }
    brt_gguf_free(&file);
    return status;
}

static berth_status read_adapters(const brt_settings *settings, brt_job *job, berth_error *error) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < settings->adapter_list_count; i++) {
        const char *list = settings->adapter_lists[i].value;
        for (char path[PATH_MAX]; !status && brt_next_item(&list, ",", path, sizeof path);) {
            char *scale = strrchr(path, ':');
            if (scale && settings->adapter_lists[i].flag == FLAG_SCALED_ADAPTERS) {
                *scale = '\0';
            }
            status = read_adapter(path, job, error);
        }
    }
    return status;
}

berth_status brt_job_read(const char *model, const berth_fit_options *options,
                          const brt_settings *settings, brt_opener *remote, brt_job *job,
                          berth_error *error) {
    const char *draft = options->draft ? options->draft : settings->given[FLAG_DRAFT];
    const char *projector =
        options->projector ? options->projector : settings->given[FLAG_PROJECTOR];
    berth_status status = brt_model_read(model, remote, &job->model, error);
    if (!status && job->model.traits & BRT_BORROWS) {
        return brt_fail(error, BERTH_BAD_FILE, "%s is a draft: give it as -md, beside its model",
                        model);
    }
    if (!status && draft) {
        status = brt_model_read(draft, remote, &job->draft, error);
    }
    if (!status && projector) {
        status = brt_size_projector(projector, remote, &job->projector_file, &job->scratch,
                                    &job->projector, error);
    }
    if (!status && settings->predicts && !draft && !job->model.has_predictors &&
        !(job->model.traits & BRT_APPROXIMATE)) {
        return brt_fail(
            error, BERTH_BAD_OPTION,
            "--spec-type draft-mtp needs MTP layers, and %s has none; name a file of them with -md",
            model);
    }
    return status ? status : read_adapters(settings, job, error);
}

void brt_job_free(brt_job *job) {
    brt_model_free(&job->model);
    brt_model_free(&job->draft);
    brt_gguf_free(&job->projector_file);
    brt_dag_free(&job->scratch);
}
