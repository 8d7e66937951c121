#include "cli/device_views.h"
#include "cli/discovery.h"
#include "cli/json.h"
#include "cli/shell.h"

#include "assess/choice.h"
#include "base/numbers.h"
#include "os/names.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: eval \"$(berth pick [OPTIONS])\"\n"
    "       (berth pick --shell powershell [OPTIONS]) | Invoke-Expression\n\n"
    "Prints the shell assignments that leave a program the best visible GPUs, all of one vendor.\n"
    "If there are too few, the exit status is 1, and what it prints ends a script.\n\n"
    "  --need SIZE           each must have this much available, such as 12G\n"
    "  --count N|all         how many; by default 1\n"
    "  --shell NAME          sh, powershell or cmd; by default " BRT_USUAL_SHELL "\n";

static json_t *choice_as_json(const brt_choice *choice) {
    json_t *devices = json_array();
    json_t *environment = json_object();
    for (int i = 0; i < choice->count; i++) {
        devices = with_item(devices, json_string(choice->devices[i]->id));
    }
    for (int i = 0; i < choice->setting_count; i++) {
        const brt_setting *setting = &choice->settings[i];
        environment = with_field(environment, setting->name, json_string(setting->value));
    }
    return json_pack("{s:o, s:o}", "devices", devices, "env", environment);
}

static void explain_refusal(const brt_report *report, const brt_wish *wish) {
    fputs("berth: ", stderr);
    if (!report->count) {
        fputs("no GPU was found\n", stderr);
    } else if (wish->count > 1) {
        fprintf(stderr, "no vendor has %d GPUs here that will do\n", wish->count);
    } else {
        fputs("no GPU here will do\n", stderr);
    }
    for (int i = 0; i < report->count; i++) {
        const berth_device *device = &report->devices[i]->shown;
        const char *obstacle = brt_obstacle_to_choice(report, report->devices[i]);
        int64_t room = brt_room_for_choice(report, report->devices[i]);
        if (obstacle) {
            fprintf(stderr, "  %s: %s\n", device->id, obstacle);
        } else if (room < 0) {
            fprintf(stderr, "  %s: Its memory is unknown.\n", device->id);
        } else {
            fprintf(stderr, "  %s: It has %s%s.\n", device->id, spell_size(room).text,
                    strcmp(device->memory.pool, "host") ? "" : " of the host's memory");
        }
    }
}

static void warn_of_guesses(const brt_choice *choice, const brt_wish *wish) {
    for (int i = 0; wish->need_bytes > 0 && i < choice->count; i++) {
        const berth_device *device = &choice->devices[i]->shown;
        if (device->memory.available.bytes < 0) {
            fprintf(stderr, "berth: warning: the free memory of %s is unknown; going by its %s\n",
                    device->id,
                    device->memory.vulkan_budget.bytes >= 0 ? "Vulkan budget" : "capacity");
        }
    }
}

static int pick(const brt_report *report, const brt_wish *wish, bool json, cli_shell shell) {
    static brt_choice choice;
    brt_choose_devices(report, wish, &choice);
    warn_of_guesses(&choice, wish);
    if (!choice.count) {
        explain_refusal(report, wish);
    }
    int status = json ? cli_print_json(choice_as_json(&choice)) : EXIT_DONE;
    for (int i = 0; !json && i < choice.setting_count; i++) {
        cli_print_setting(shell, choice.settings[i].name, choice.settings[i].value);
    }
    return choice.count ? status : EXIT_CANNOT;
}

/* Whoever gives a small bare number means MiB or GiB, and as bytes it would pass any GPU. */
static bool parse_need(const char *text, int64_t *bytes) {
    bool has_unit = text[strspn(text, "0123456789.")];
    return cli_parse_size(text, 1, bytes) && (has_unit || *bytes == 0 || *bytes >= BRT_MIB);
}

static int parse_and_pick(int argc, char **argv, cli_shell shell) {
    static const struct option flags[] = {DISCOVERY_FLAGS,
                                          {"need", required_argument, NULL, 'n'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"shell", required_argument, NULL, 's'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    berth_discovery_options options = {.size = sizeof options};
    brt_wish wish = {.count = 1};
    bool json = false;
    for (int flag; (flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        int64_t count = 0;
        if (flag == 'h') {
            return print_discovery_help(help);
        }
        if (flag == 'j') {
            json = true;
        } else if (flag == 's') {
            if (!cli_find_shell(optarg, &shell)) {
                return cli_usage_error(argv[0], "--shell takes sh, powershell or cmd, not '%s'",
                                       optarg);
            }
        } else if (flag == 'n') {
            if (!parse_need(optarg, &wish.need_bytes)) {
                return cli_usage_error(argv[0], "--need takes a size such as 12G, not '%s'",
                                       optarg);
            }
        } else if (flag == 'c') {
            if (strcmp(optarg, "all") != 0 && !cli_parse_integer(optarg, 1, INT32_MAX, &count)) {
                return cli_usage_error(
                    argv[0], "--count takes a positive number or 'all', not '%s'", optarg);
            }
            wish.count = (int)count;
        } else if (take_discovery_flag(flag, argv, &options)) {
            return EXIT_BAD_INPUT;
        }
    }
    berth_machine *machine = NULL;
    int status = discover_machine(argc, argv, &options, 0, &machine);
    status = status ? status : pick(&machine->report, &wish, json, shell);
    berth_machine_free(machine);
    return status;
}

/* `eval` of nothing succeeds, and the script would go on with every GPU visible. An interactive
 * shell only gets the status. */
int pick_command(int argc, char **argv) {
    bool is_for_shell = !isatty(STDOUT_FILENO);
    cli_shell shell;
    cli_find_shell(NULL, &shell);
    /* A mistake in an earlier option must reach the right shell too. */
    for (int i = 1; i < argc; i++) {
        const char *name =
            strcmp(argv[i - 1], "--shell") ? brt_after(argv[i], "--shell=") : argv[i];
        is_for_shell &= strcmp(argv[i], "--json") != 0;
        if (name) {
            cli_find_shell(name, &shell);
        }
    }
    const int status = parse_and_pick(argc, argv, shell);
    if (status && is_for_shell) {
        cli_print_failure(shell, status);
    }
    return status;
}
