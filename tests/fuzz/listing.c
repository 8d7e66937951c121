/* The input is a model repository's list of files. It takes the place of the web. */
#include "cli/fit_http.h"
#include "cli/fit_hub.h"

#include <stdlib.h>
#include <string.h>

static const uint8_t *page;
static size_t page_bytes;

berth_status http_get_page(const char *name, char url[HTTP_URL_BYTES], brt_list *body,
                           berth_error *error) {
    (void)name, (void)error;
    void *room = brt_list_extend(body, (int64_t)page_bytes, 1);
    if (room) {
        memcpy(room, page, page_bytes);
    }
    *url = '\0';
    return BERTH_OK;
}

static void look_at(const hub_repository *repository, const hub_file *model) {
    char tag[64];
    char name[PATH_MAX];
    hub_read_tag(model, tag);
    hub_locate(repository, model, name);
    (void)hub_find_model(repository, NULL, tag);
    (void)hub_find_companion(repository, model, "mmproj");
    if (hub_model_bytes(repository, model) < model->bytes || strpbrk(name, " \n?#")) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    page = data;
    page_bytes = bytes;
    hub_repository repository;
    berth_error error;
    if (!hub_open("user/model", false, &repository, &error)) {
        for (int64_t i = 0; i < repository.files.count; i++) {
            look_at(&repository, (const hub_file *)repository.files.items + i);
        }
    }
    brt_list_free(&repository.files);
    return 0;
}
