#include "cli/fit_options.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "cli/cli.h"
#include "os/names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char fit_help[] =
    "usage: berth fit [OPTIONS] -- llama-server ARGUMENTS\n"
    "       berth fit MODEL [OPTIONS] [ARGUMENTS]\n\n"
    "The first form completes the command so that its model fits into memory, and the second\n"
    "prints only the arguments. llama-server checks the plan, if it is there.\n"
    "MODEL is a GGUF file, whose header is enough, a URL, or a name in Ollama's store.\n\n"
    "  --run                start the command, or start nothing if nothing fits\n"
    "  --json               print the plan as JSON\n"
    "  --shell NAME         print for sh, powershell or cmd (" BRT_USUAL_SHELL ")\n"
    "  --project            report on the given arguments, and choose nothing\n"
    "  --mmproj MODEL       count this projector too\n"
    "  --draft MODEL        count this draft model too\n"
    "  -hf USER/REPO[:TAG]  read a model's header from the hub; without TAG, list them all\n\n"
    "  --server PROGRAM     check with this llama-server\n"
    "  --no-check           plan from the header alone\n"
    "  --check-timeout SEC  how long each check may take (30)\n\n"
    "  --gpu-free SIZES     plan for these GPUs, such as 12G,8G or none\n"
    "  --host-free SIZE     plan for this much host memory\n"
    "  --replay FILE        plan for a captured machine\n"
    "  --root DIR           plan for the system files under DIR\n"
    "  --budget FIGURE      available, managed or reachable\n"
    "  --margin SIZE        leave this free on each GPU (1024M)\n"
    "  --min-ctx TOKENS     move weights to the host rather than go below this (4096)\n"
    "  --gpu-bandwidth LIST  each GPU's memory bandwidth in GB/s, for the estimate of speed\n"
    "  --host-bandwidth N   the host's\n\n"
    "  --api API            the build's back end: cuda, hip, level-zero or vulkan\n"
    "  --rocblas DIR        the build's rocBLAS, which AMD cards must run\n"
    "  --cuda-archs LIST    the build's CUDA targets, such as 75,86,90+PTX\n\n"
    "ARGUMENTS are llama-server's, and its LLAMA_ARG_ variables count too. Whatever is given is\n"
    "kept, and the rest is chosen around it. These are the usual ones that cost memory:\n"
    "  -m -md -c -ngl -ts -dev -sm -mg -ot -ncmoe -cmoe -ctk -ctv -fa -b -ub -np -kvu -nkvo\n"
    "  -ngld -devd --swa-full --no-mmproj-offload --spec-type --cache-ram --ctx-checkpoints\n"
    "Sizes are binary (K, M, G), and a bare number is MiB.";

/* The values that have yet to be read as numbers or names. */
typedef struct {
    const char *gpu_free, *host_free, *margin, *min_context, *budget;
    const char *timeout, *gpu_bandwidth, *host_bandwidth, *shell;
} texts;

/* Where the value of one of Berth's own options goes, or NULL. */
static const char **value_slot(fit_request *c, texts *t, const char *name, size_t length) {
    const struct {
        const char *name;
        const char **slot;
    } options[] = {
        {"--mmproj", &c->files.own[FILE_PROJECTOR]},
        {"--draft", &c->files.own[FILE_DRAFT]},
        {"--gpu-free", &t->gpu_free},
        {"--host-free", &t->host_free},
        {"--replay", &c->discovery.replay},
        {"--root", &c->discovery.root},
        {"--budget", &t->budget},
        {"--margin", &t->margin},
        {"--min-ctx", &t->min_context},
        {"--api", &c->discovery.apis},
        {"--rocblas", &c->discovery.rocblas},
        {"--cuda-archs", &c->discovery.cuda_archs},
        {"--shell", &t->shell},
        {"--server", &c->server},
        {"--check-timeout", &t->timeout},
        {"--gpu-bandwidth", &t->gpu_bandwidth},
        {"--host-bandwidth", &t->host_bandwidth},
    };
    for (size_t i = 0; i < BRT_LENGTH(options); i++) {
        if (!strncmp(options[i].name, name, length) && !options[i].name[length]) {
            return options[i].slot;
        }
    }
    return NULL;
}

static bool take_switch(fit_request *c, const char *word) {
    c->json |= !strcmp(word, "--json");
    c->runs |= !strcmp(word, "--run");
    c->skips_check |= !strcmp(word, "--no-check");
    c->options.report_only |= !strcmp(word, "--project");
    c->help |= brt_lists("--help -h", word);
    return brt_lists("--json --run --no-check --project --help -h", word);
}

/* Not getopt_long, which would read llama.cpp's -ngl as three options. Before "--", a flag must be
 * known, or else a slip in one of Berth's would be passed on. */
static int sort_words(fit_request *c, texts *t, char **words, int *count) {
    while (*words && strcmp(*words, "--") != 0) {
        const char *word = *words;
        size_t length = strcspn(word, "=");
        const char **slot = value_slot(c, t, word, length);
        const char *const *rest = (const char *const *)words;
        brt_argument argument;
        brt_next_argument(&rest, &argument);
        if (slot ? !word[length] && !words[1] : !argument.value) {
            return cli_usage_error("fit", "%s needs a value", word);
        }
        if (slot) {
            *slot = word[length] ? word + length + 1 : *++words;
        } else if (argument.flag != FLAG_UNKNOWN) {
            memcpy((void *)&c->arguments[*count], (const void *)words,
                   argument.word_count * sizeof *words);
            *count += argument.word_count;
            words += argument.word_count - 1;
        } else if (word[0] == '-' && !take_switch(c, word)) {
            return cli_usage_error("fit",
                                   "unknown option %s; if it is llama.cpp's, use the form 'berth "
                                   "fit -- llama-server ...'",
                                   word);
        } else if (word[0] != '-' && c->files.own[FILE_MODEL]) {
            return cli_usage_error("fit", "there is one model, so '%s' is unexpected", word);
        } else if (word[0] != '-') {
            c->files.own[FILE_MODEL] = word;
        }
        words++;
    }
    c->command = *words ? words + 1 : NULL;
    return EXIT_DONE;
}

static bool is_named(const char *path, const char *start) {
    return brt_after(cli_file_name(path), start);
}

/* The words before llama-server belong to something that launches it, such as numactl. */
static int split_command(fit_request *c, int count) {
    char **command = c->command;
    if (!*command || **command == '-') {
        return cli_usage_error("fit", "-- needs a command after it, such as llama-server -m MODEL");
    }
    int program = 0;
    while (!is_named(*command, "llama") && command[program] &&
           !is_named(command[program], "llama-server")) {
        program++;
    }
    c->program_words = command[program] ? program + 1 : 1;
    int own = 0;
    while (command[c->program_words + own]) {
        own++;
    }
    memmove((void *)&c->arguments[own], (void *)c->arguments, count * sizeof *c->arguments);
    memcpy((void *)c->arguments, (void *)&command[c->program_words], own * sizeof *command);
    return EXIT_DONE;
}

static bool parse_positive(const char *text, double unit, int64_t *value) {
    char *end;
    double number = strtod(text, &end);
    bool valid = end > text && !*end && number * unit >= 1 && number <= 1e6;
    *value = valid ? (int64_t)(number * unit) : 0;
    return valid;
}

static bool parse_bandwidth(const char *text, int64_t *bytes) {
    return parse_positive(text, 1e9, bytes);
}

static bool parse_mib(const char *text, int64_t *bytes) {
    return cli_parse_size(text, BRT_MIB, bytes);
}

/* One for each GPU. */
static bool parse_list(const char *list, bool parse(const char *, int64_t *), int64_t values[],
                       int *count) {
    for (char item[32]; brt_next_item(&list, ",", item, sizeof item);) {
        if (*count == BRT_MOST_GPUS || strlen(item) == sizeof item - 1 ||
            !parse(item, &values[(*count)++])) {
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

static int parse_values(fit_request *c, const texts *t) {
    berth_fit_options *options = &c->options;
    if (t->gpu_free && strcmp(t->gpu_free, "none") != 0 &&
        !parse_list(t->gpu_free, parse_mib, c->gpu_free, &options->gpu_count)) {
        return refuse("--gpu-free", "up to 16 sizes such as 12G,8G, or none", t->gpu_free);
    }
    if (t->host_free) {
        if (!parse_mib(t->host_free, &options->host_free_bytes)) {
            return refuse("--host-free", "a size such as 64G", t->host_free);
        }
        options->host_free_bytes = brt_max(options->host_free_bytes, 1); /* 0 means not given */
    }
    if (t->margin) {
        if (!parse_mib(t->margin, &options->margin_bytes)) {
            return refuse("--margin", "a size such as 512M", t->margin);
        }
        options->margin_bytes = options->margin_bytes ? options->margin_bytes : -1;
    }
    if (t->min_context &&
        !cli_parse_integer(t->min_context, 1, BRT_MOST_CONTEXT, &options->min_context)) {
        return refuse("--min-ctx", "a number of tokens", t->min_context);
    }
    if (t->budget && !parse_budget(t->budget, &options->budget)) {
        return refuse("--budget", "available, managed or reachable", t->budget);
    }
    if (t->timeout && !parse_positive(t->timeout, 1000, &options->check_timeout_ms)) {
        return refuse("--check-timeout", "a number of seconds", t->timeout);
    }
    if (t->gpu_bandwidth && !parse_list(t->gpu_bandwidth, parse_bandwidth, c->gpu_bandwidths,
                                        &options->gpu_bandwidth_count)) {
        return refuse("--gpu-bandwidth", "up to 16 numbers of GB/s such as 1008,360",
                      t->gpu_bandwidth);
    }
    if (t->host_bandwidth && !parse_bandwidth(t->host_bandwidth, &options->host_bandwidth)) {
        return refuse("--host-bandwidth", "a number of GB/s", t->host_bandwidth);
    }
    if (!cli_find_shell(t->shell, &c->shell)) {
        return refuse("--shell", "sh, powershell or cmd", t->shell);
    }
    options->gpu_free_bytes = t->gpu_free ? c->gpu_free : NULL;
    options->gpu_bandwidths = c->gpu_bandwidths;
    const char **api = &c->discovery.apis; /* llama.cpp has its own names for two */
    if (*api) {
        *api = !strcasecmp(*api, "rocm") ? "hip" : !strcasecmp(*api, "sycl") ? "level-zero" : *api;
    }
    return EXIT_DONE;
}

int fit_read_options(char **words, fit_request *request) {
    request->options = (berth_fit_options){.size = sizeof request->options,
                                           .arguments = request->arguments,
                                           .discovery = &request->discovery};
    request->discovery.size = sizeof request->discovery;
    texts t = {0};
    int count = 0;
    int status = sort_words(request, &t, words, &count);
    if (status || request->help) {
        return status;
    }
    if (request->runs && (!request->command || request->json || request->options.report_only)) {
        return cli_usage_error("fit",
                               "--run needs a command after --, and neither --json nor --project");
    }
    status = request->command ? split_command(request, count) : EXIT_DONE;
    return status ? status : parse_values(request, &t);
}
