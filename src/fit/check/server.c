#include "fit/check/server.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/words.h"
#include "fit/plan/arguments.h"
#include "observe/text.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/program.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 1024 };

static void add_word(brt_list *words, const char *word) {
    brt_list_add(words, (const void *)&word, sizeof word);
}

static void add_words(brt_list *words, const char *const *more) {
    for (; more && *more; more++) {
        add_word(words, *more);
    }
}

/* A variable that would have the check download, write or start anything, or log another way. */
static bool has_side_effects(const char *setting) {
    static const char *const signs[] = {"MODEL", "HF_",   "DOCKER", "URL", "MMPROJ=", "LOG",
                                        "MCP",   "TOOLS", "AGENT",  "SSL", "FILE",    "PATH"};
    const char *value = strchrnul(setting, '=');
    for (size_t i = 0; i < BRT_LENGTH(signs); i++) {
        const char *sign = strstr(setting, signs[i]);
        if (sign && sign < value) {
            return true;
        }
    }
    return false;
}

static brt_list server_environment(const brt_server *server) {
    brt_list settings = {0};
    for (char **each = environ; each && *each; each++) {
        if (!brt_after(*each, "LLAMA_ARG_") && !brt_after(*each, "LLAMA_LOG_") &&
            !brt_after(*each, "LLAMA_SERVER_")) {
            add_word(&settings, *each);
        }
    }
    for (const char *const *each = server->environment; each && *each; each++) {
        if (brt_after(*each, "LLAMA_ARG_") && !has_side_effects(*each)) {
            add_word(&settings, *each);
        }
    }
    add_word(&settings, "GGML_NO_BACKTRACE=1"); /* or a failure would start a debugger */
    add_word(&settings, NULL);
    return settings;
}

/* Reads until the report is complete or the output ends. False if the deadline comes first. */
static bool listen_to(brt_process *child, double deadline_ms, brt_server_report *report) {
    char line[LINE_BYTES];
    size_t length = 0;
    while (!report->is_complete) {
        if (brt_now_ms() >= deadline_ms) {
            return false;
        }
        brt_await_processes(child, 1, deadline_ms);
        char text[4096];
        ptrdiff_t count = brt_receive(child, &child->output, text, sizeof text);
        if (count == 0) {
            break;
        }
        for (ptrdiff_t i = 0; i < count && !report->is_complete; i++) {
            if (text[i] == '\n') {
                brt_make_printable(line, length);
                brt_read_server_line(report, line);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = text[i];
            }
        }
    }
    return true;
}

static berth_status run(const brt_server *server, const char *const *arguments,
                        brt_server_report *report, berth_error *error) {
    brt_list environment = server_environment(server);
    brt_process child;
    int failure = brt_start_process(&child, server->program, arguments,
                                    environment.lacked_memory ? NULL : environment.items, -1);
    brt_list_free(&environment);
    if (failure) {
        return failure == ENOMEM ? brt_no_memory(error, "the check")
                                 : brt_fail(error, BERTH_UNSUPPORTED, "it cannot be started: %s",
                                            strerror(failure));
    }
    bool is_in_time = listen_to(&child, brt_now_ms() + (double)server->timeout_ms, report);
    brt_kill_process(&child);
    brt_reap_process(&child, brt_now_ms() + BRT_EXIT_WAIT_MS);
    return is_in_time ? BERTH_OK
                      : brt_fail(error, BERTH_UNSUPPORTED, "it gave no answer in %g s",
                                 (double)server->timeout_ms / 1000);
}

/* Should Berth be killed, these files go with it, so the server cannot go on to load them. */
static berth_status add_stand_in(brt_server *server, int which, const brt_gguf *file, int tensors,
                                 brt_list *words, berth_error *error) {
    static const brt_flag flags[STAND_IN_COUNT] = {FLAG_MODEL, FLAG_DRAFT, FLAG_PROJECTOR};
    FILE **stream = &server->stand_ins[which];
    if (tensors == 0) {
        return BERTH_OK;
    }
    add_words(words, (const char *[]){brt_flag_name(flags[which]), server->paths[which], NULL});
    if (*stream) {
        return BERTH_OK;
    }
    *stream = brt_open_shared_file(server->paths[which]);
    return *stream && brt_extend_file(*stream, brt_gguf_write_stand_in(file, tensors, *stream))
               ? BERTH_OK
               : brt_fail(error, BERTH_UNSUPPORTED,
                          "Berth cannot write a temporary file for it: %s", strerror(errno));
}

static berth_status add_files(brt_server *server, const brt_job *job, brt_list *words,
                              berth_error *error) {
    const brt_model *models[] = {&job->model, &job->draft};
    const brt_gguf *projector = &job->projector_file;
    berth_status status =
        add_stand_in(server, STAND_IN_PROJECTOR, projector, projector->tensor_count, words, error);
    for (int i = STAND_IN_MODEL; i <= STAND_IN_DRAFT && !status; i++) {
        status = add_stand_in(server, i, &models[i]->file,
                              models[i]->file.tensor_count - models[i]->tied, words, error);
    }
    return status;
}

/* It gets every flag that may cost memory, among them those that Berth has never heard of. */
static void add_given(const brt_settings *settings, brt_list *words) {
    const char *const *rest = settings->words;
    for (brt_argument each; brt_next_argument(&rest, &each);) {
        for (int i = 0;
             i < each.word_count && (each.flag < FLAG_MODEL || each.flag > FLAG_HARMLESS); i++) {
            add_word(words, each.words[i]);
        }
    }
}

static berth_status judge(const brt_server_report *report, berth_error *error) {
    unsigned every_device = (2U << report->budgets->gpu_count) - 1;
    if (*report->stranger) {
        return brt_fail(error, BERTH_NO_DEVICE, "it would use %s, which is not in the plan",
                        report->stranger);
    }
    if (report->table_count > 0 && report->is_complete) {
        return report->listed == every_device && report->table_count <= 2
                   ? BERTH_OK
                   : brt_fail(error, BERTH_UNSUPPORTED, "Berth cannot read its table of memory");
    }
    return brt_fail(error, report->lacks_device ? BERTH_NO_DEVICE : BERTH_UNSUPPORTED,
                    "it gave no figures%s%s", *report->complaint ? ", and said: " : "",
                    report->complaint);
}

berth_status brt_server_project(brt_server *server, const brt_layout *layout,
                                brt_server_report *report, berth_error *error) {
    /* Its fitter begins by projecting what it was given. It insists on listening somewhere. */
    static const char *const projecting[] = {"-fit",         "on",     "-lv",       "4",
                                             "--log-colors", "off",    "--offline", "--host",
                                             "127.0.0.1",    "--port", "0",         NULL};
    *report = (brt_server_report){.budgets = &layout->budgets};
    brt_list words = {0};
    add_word(&words, server->program);
    add_given(&layout->settings, &words);
    const char **added = brt_write_arguments(layout, WRITE_ADDITIONS | WRITE_DEVICES);
    add_words(&words, added);
    berth_status status = add_files(server, layout->job, &words, error);
    add_words(&words, projecting);
    add_word(&words, NULL);
    if (!added || words.lacked_memory) {
        status = brt_no_memory(error, "the check");
    }
    status = status ? status : run(server, words.items, report, error);
    brt_free((void *)added);
    brt_list_free(&words);
    return status ? status : judge(report, error);
}

berth_status brt_server_list_devices(brt_server *server, brt_server_report *report,
                                     berth_error *error) {
    static const brt_budgets none;
    *report = (brt_server_report){.budgets = &none};
    berth_status status =
        run(server, (const char *[]){server->program, "--list-devices", NULL}, report, error);
    return status || report->lists_devices
               ? status
               : brt_fail(error, BERTH_UNSUPPORTED, "it lists no devices");
}

void brt_server_close(brt_server *server) {
    for (int i = 0; i < STAND_IN_COUNT; i++) {
        if (server->stand_ins[i]) {
            brt_close_shared_file(server->stand_ins[i], server->paths[i]);
        }
    }
}
