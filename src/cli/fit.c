#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "cli/cli.h"
#include "cli/fit_report.h"
#include "fit/plan/settings.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "usage: berth fit MODEL [OPTIONS] [LLAMA.CPP ARGUMENTS]\n\n"
    "Prints llama.cpp arguments that fit MODEL into memory:\n"
    "    llama-server -m model.gguf $(berth fit model.gguf)\n"
    "MODEL is a GGUF file, whose header is enough, or a name in Ollama's store.\n\n"
    "  --mmproj MODEL       count this projector too\n"
    "  --draft MODEL        count this draft model too\n"
    "  --project            report on the given arguments, and choose nothing\n"
    "  --json               print the plan as JSON\n\n"
    "  --gpu-free SIZES     plan for these GPUs, such as 12G,8G or none\n"
    "  --host-free SIZE     plan for this much host memory\n"
    "  --replay FILE        plan for a captured machine\n"
    "  --root DIR           plan for the system files under DIR\n"
    "  --budget FIGURE      available, managed or reachable\n"
    "  --margin SIZE        leave this free on each GPU (1024M)\n"
    "  --min-ctx TOKENS     move weights to the host rather than go below this (4096)\n\n"
    "  --api API            the build's back end: cuda, hip, level-zero or vulkan\n"
    "  --rocblas DIR        the build's rocBLAS, which AMD cards must run\n"
    "  --cuda-archs LIST    the build's CUDA targets, such as 75,86,90+PTX\n\n"
    "These llama.cpp arguments are kept as given, and the rest are chosen around them:\n"
    "  -c -ngl -ts -dev -ot -ncmoe -cmoe -ctk -ctv -fa -b -ub -np -kvu -nkvo --swa-full\n"
    "  -ngld -devd --no-mmproj-offload\n"
    "Sizes are binary (K, M, G), and a bare number is MiB.";

typedef struct {
    const char *model;
    berth_fit_options options;
    berth_discovery_options discovery;
    const char **arguments;
    int argument_count;
    int64_t gpu_free[BRT_MOST_GPUS];
    const char *gpu_free_text, *host_free_text, *margin_text, *min_context_text, *budget_text;
    bool json;
    bool help;
} command;

/* Where the value of one of Berth's own options goes, or NULL. */
static const char **value_slot(command *c, const char *name, size_t length) {
    const struct {
        const char *name;
        const char **slot;
    } options[] = {
        {"--mmproj", &c->options.projector},  {"--draft", &c->options.draft},
        {"--gpu-free", &c->gpu_free_text},    {"--host-free", &c->host_free_text},
        {"--replay", &c->discovery.replay},   {"--root", &c->discovery.root},
        {"--budget", &c->budget_text},        {"--margin", &c->margin_text},
        {"--min-ctx", &c->min_context_text},  {"--api", &c->discovery.apis},
        {"--rocblas", &c->discovery.rocblas}, {"--cuda-archs", &c->discovery.cuda_archs},
    };
    for (size_t i = 0; i < BRT_LENGTH(options); i++) {
        if (!strncmp(options[i].name, name, length) && !options[i].name[length]) {
            return options[i].slot;
        }
    }
    return NULL;
}

/* Not getopt_long, which would read llama.cpp's -ngl as three options. */
static int sort_words(command *c, char **words) {
    for (const char *word; (word = *words++);) {
        size_t length = strcspn(word, "=");
        const char **slot = value_slot(c, word, length);
        brt_flag flag = brt_find_flag(word);
        bool takes_next = slot ? !word[length] : flag != FLAG_COUNT && brt_flag_takes_value(flag);
        if (takes_next && !*words) {
            return cli_usage_error("fit", "%s needs a value", word);
        }
        if (slot) {
            *slot = takes_next ? *words++ : word + length + 1;
        } else if (flag != FLAG_COUNT) {
            c->arguments[c->argument_count++] = word;
            if (takes_next) {
                c->arguments[c->argument_count++] = *words++;
            }
        } else if (!strcmp(word, "--json")) {
            c->json = true;
        } else if (!strcmp(word, "--project")) {
            c->options.report_only = true;
        } else if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
            c->help = true;
        } else if (word[0] == '-') {
            return cli_usage_error("fit", "unknown option %s", word);
        } else if (c->model) {
            return cli_usage_error("fit", "there is one model, so '%s' is unexpected", word);
        } else {
            c->model = word;
        }
    }
    return c->model || c->help ? EXIT_DONE : cli_usage_error("fit", "name a model");
}

static bool parse_gpu_sizes(command *c, const char *list) {
    c->options.gpu_free_bytes = c->gpu_free;
    if (!strcmp(list, "none")) {
        return true;
    }
    for (char size[32]; brt_next_item(&list, ",", size, sizeof size);) {
        if (c->options.gpu_count == BRT_MOST_GPUS || strlen(size) == sizeof size - 1 ||
            !cli_parse_size(size, BRT_MIB, &c->gpu_free[c->options.gpu_count++])) {
            return false;
        }
    }
    return true;
}

static bool parse_budget(const char *text, berth_budget *budget) {
    *budget = !strcmp(text, "available")   ? BERTH_BUDGET_AVAILABLE
              : !strcmp(text, "managed")   ? BERTH_BUDGET_MANAGED
              : !strcmp(text, "reachable") ? BERTH_BUDGET_REACHABLE
                                           : BERTH_BUDGET_DEFAULT;
    return *budget != BERTH_BUDGET_DEFAULT;
}

static int refuse(const char *option, const char *wants, const char *given) {
    return cli_usage_error("fit", "%s needs %s, not '%s'", option, wants, given);
}

static int parse_values(command *c) {
    berth_fit_options *options = &c->options;
    if (c->gpu_free_text && !parse_gpu_sizes(c, c->gpu_free_text)) {
        return refuse("--gpu-free", "up to 16 sizes such as 12G,8G, or none", c->gpu_free_text);
    }
    if (c->host_free_text) {
        if (!cli_parse_size(c->host_free_text, BRT_MIB, &options->host_free_bytes)) {
            return refuse("--host-free", "a size such as 64G", c->host_free_text);
        }
        options->host_free_bytes = brt_max(options->host_free_bytes, 1); /* 0 means not given */
    }
    if (c->margin_text) {
        if (!cli_parse_size(c->margin_text, BRT_MIB, &options->margin_bytes)) {
            return refuse("--margin", "a size such as 512M", c->margin_text);
        }
        options->margin_bytes = options->margin_bytes ? options->margin_bytes : -1;
    }
    if (c->min_context_text &&
        !cli_parse_integer(c->min_context_text, 1, BRT_MOST_CONTEXT, &options->min_context)) {
        return refuse("--min-ctx", "a number of tokens", c->min_context_text);
    }
    if (c->budget_text && !parse_budget(c->budget_text, &options->budget)) {
        return refuse("--budget", "available, managed or reachable", c->budget_text);
    }
    const char **api = &c->discovery.apis; /* llama.cpp has its own names for two */
    if (*api) {
        *api = !strcasecmp(*api, "rocm") ? "hip" : !strcasecmp(*api, "sycl") ? "level-zero" : *api;
    }
    return EXIT_DONE;
}

static int plan_and_report(command *c) {
    c->options.arguments = c->arguments;
    c->options.discovery = &c->discovery;
    berth_fit_plan *plan;
    berth_error error;
    berth_status status = berth_fit(c->model, &c->options, &plan, &error);
    int exit_status = EXIT_DONE;
    if (plan) {
        fit_print_breakdown(plan, c->options.report_only);
        if (c->json) {
            exit_status = cli_print_json(fit_plan_json(plan));
        } else if (!status) {
            fit_print_arguments(plan);
        }
    }
    berth_fit_plan_free(plan);
    return status ? cli_fail(&error) : exit_status;
}

int fit_command(int argc, char **argv) {
    const char *arguments[argc];
    memset((void *)arguments, 0, sizeof arguments);
    command c = {.options.size = sizeof c.options,
                 .discovery.size = sizeof c.discovery,
                 .arguments = arguments};
    int status = sort_words(&c, argv + 1);
    if (!status && c.help) {
        puts(help);
        return EXIT_DONE;
    }
    status = status ? status : parse_values(&c);
    return status ? status : plan_and_report(&c);
}
