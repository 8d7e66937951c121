#include "fit/fit.h"
#include "base/words.h"
#include "cli/cli.h"
#include "cli/fit_bandwidth.h"
#include "cli/fit_http.h"
#include "cli/fit_line.h"
#include "cli/fit_list.h"
#include "cli/fit_options.h"
#include "cli/fit_report.h"
#include "cli/json.h"
#include "os/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The one that was named, else the command's, else the path's. This machine's cannot speak for
 * another machine. Any other program, such as a script that restarts a server, is not for Berth to
 * run unasked. */
static const char *server_to_ask(const fit_request *c) {
    if (c->skips_check || c->server) {
        return c->skips_check ? NULL : c->server;
    }
    if (c->discovery.replay || c->discovery.root) {
        return NULL;
    }
    if (!c->command) {
        return c->options.gpu_free_bytes ? NULL : "llama-server";
    }
    const char *program = c->command[c->program_words - 1];
    return brt_lists("llama-server llama-server.exe", cli_file_name(program)) ? program : NULL;
}

static int check_words(const fit_request *c, const brt_settings *settings) {
    const char *const *given = settings->given;
    const char *own = c->files.own[FILE_MODEL];
    if (!own && !given[FLAG_MODEL] && !given[FLAG_MODEL_URL] && !given[FLAG_REPOSITORY]) {
        return cli_usage_error("fit", "name a model: a file, or one of -m, -mu and -hf");
    }
    const char *const *rest = settings->words;
    for (brt_argument each; brt_next_argument(&rest, &each);) {
        if (own && each.flag >= FLAG_MODEL && each.flag <= FLAG_REPOSITORY &&
            strcmp(own, each.value) != 0) {
            return cli_usage_error("fit", "there is one model, so '%s' is unexpected", each.value);
        }
        if (!c->command && !c->json && each.flag >= FLAG_MODEL && each.word_count > 1 &&
            !cli_survives_substitution(c->shell, each.value)) {
            return cli_usage_error(
                "fit",
                "a shell would alter the value of %s; use the form 'berth fit -- llama-server ...'",
                each.words[0]);
        }
    }
    return EXIT_DONE;
}

static int run(const berth_fit_plan *plan, const char *const *command) {
    fputs(*plan->added_arguments ? "Starting it with" : "Starting it with nothing added", stderr);
    for (const char *const *word = plan->added_arguments; *word; word++) {
        fprintf(stderr, " %s", *word);
    }
    fputc('\n', stderr);
    for (const char *const *setting = plan->environment; *setting; setting++) {
        putenv((char *)*setting);
    }
    int cause = brt_become_program(command);
    berth_error error;
    brt_describe(&error, BERTH_SYSTEM_ERROR, "cannot start %s: %s", command[0], strerror(cause));
    return cli_fail(&error);
}

static int deliver(const fit_request *c, const berth_fit_plan *plan, const char *const *arguments,
                   const char *const *command) {
    if (c->json) {
        return cli_print_json(with_field(fit_plan_json(plan, arguments), "command",
                                         command ? fit_words_json(command) : json_null()));
    }
    if (!plan->fits && !c->options.report_only) {
        return EXIT_CANNOT;
    }
    if (c->runs && command) {
        return run(plan, command);
    }
    if (!command) {
        cli_print_arguments(c->shell, arguments);
    } else if (!cli_print_command(c->shell, plan->environment, command)) {
        return cli_usage_error("fit", "that shell cannot pass on one of the arguments; use --run");
    }
    return EXIT_DONE;
}

static int plan_and_report(fit_request *c, const brt_settings *settings) {
    berth_error error;
    berth_fit_plan *plan = NULL;
    berth_status status = fit_name_files(&c->files, settings, NULL, &error);
    c->options.draft = c->files.names[FILE_DRAFT];
    c->options.projector = c->files.names[FILE_PROJECTOR];
    status = status ? status
                    : brt_fit(c->files.names[FILE_MODEL], &c->options,
                              (brt_fit_services){http_open, fit_measure_bandwidth}, &plan, &error);
    http_finish();
    if (!plan) {
        return cli_fail(&error);
    }
    fit_print_breakdown(plan, c->options.report_only, c->options.server);
    brt_list arguments = fit_join_arguments(settings, plan);
    brt_list command =
        c->command ? fit_complete_command(c->command, c->program_words, settings, &c->files, plan)
                   : (brt_list){0};
    int exit_status = arguments.lacked_memory || command.lacked_memory
                          ? cli_print_json(NULL)
                          : deliver(c, plan, arguments.items, command.items);
    brt_list_free(&arguments);
    brt_list_free(&command);
    berth_fit_plan_free(plan);
    return status ? cli_fail(&error) : exit_status;
}

static int serve(fit_request *c) {
    berth_error error;
    brt_settings settings;
    c->options.environment = (const char *const *)environ;
    if (brt_parse_settings(c->arguments, c->options.environment, &settings, &error)) {
        return cli_fail(&error);
    }
    int status = check_words(c, &settings);
    if (status) {
        return status;
    }
    static char server[PATH_MAX];
    const char *name = server_to_ask(c);
    c->options.server = name && brt_find_program(name, server) ? server : NULL;
    if (name && c->server && !c->options.server) {
        return cli_usage_error("fit", "--server needs a program, and there is none named '%s'",
                               name);
    }
    if (fit_open_repository(&c->files, &settings, &error)) {
        return cli_fail(&error);
    }
    const hub_repository *repository = &c->files.repository;
    bool lists = *repository->name && !*repository->tag && !settings.given[FLAG_REPOSITORY_FILE] &&
                 !c->command;
    return lists ? fit_list_repository(&c->files, &settings, c->options, c->json)
                 : plan_and_report(c, &settings);
}

int fit_command(int argc, char **argv) {
    const char *arguments[argc];
    memset((void *)arguments, 0, sizeof arguments);
    fit_request request = {.arguments = arguments};
    int status = fit_read_options(argv + 1, &request);
    if (!status && request.help) {
        puts(fit_help);
        return EXIT_DONE;
    }
    status = status ? status : serve(&request);
    fit_files_free(&request.files);
    return status;
}
