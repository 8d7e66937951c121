/* The memory limits of this process's control group and of each ancestor that it can see.
 * Groups are numbered, since their paths name users and jobs. */
#include "observe/linux/files.h"

#include "observe/text.h"

#include <stdio.h>
#include <string.h>

enum { LINE_BYTES = 1024 };

typedef struct {
    bool is_v1;
    char group[LINE_BYTES];
    char mount[LINE_BYTES];
} hierarchy;

static bool lists_memory(const char *list) {
    for (char item[32]; brt_next_item(&list, ",\n", item, sizeof item);) {
        if (!strcmp(item, "memory")) {
            return true;
        }
    }
    return false;
}

/* Lines are "id:controllers:path", and version 2's has no controllers. */
static void find_group(const brt_folder *root, hierarchy *found) {
    char text[BRT_VALUE_BYTES];
    const char *lines = brt_read_text(root, "proc/self/cgroup", text, sizeof text) ? text : NULL;
    for (char line[LINE_BYTES]; brt_next_item(&lines, "\n", line, sizeof line);) {
        const char *rest = line;
        char controllers[128];
        brt_next_item(&rest, ":", controllers, sizeof controllers);
        if (brt_next_item(&rest, ":", controllers, sizeof controllers) && rest &&
            (found->is_v1 ? lists_memory(controllers) : !*controllers) && !strstr(rest, "/..")) {
            snprintf(found->group, sizeof found->group, "%s", rest);
        }
    }
}

/* A container mounts its own group as the top, so that much of the path is dropped. */
static void find_mount(const brt_folder *root, hierarchy *found) {
    FILE *stream = brt_open_text(root, "proc/self/mountinfo");
    for (char line[LINE_BYTES]; stream && fgets(line, sizeof line, stream);) {
        const char *type = strstr(line, found->is_v1 ? " - cgroup " : " - cgroup2 ");
        char top[LINE_BYTES];
        char mount[LINE_BYTES];
        if (type && (!found->is_v1 || lists_memory(strrchr(type, ' ') + 1)) &&
            sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount) == 2) {
            const char *below = brt_after(found->group, top);
            if (below && (*below == '/' || !*below)) {
                memmove(found->group, below, strlen(below) + 1);
            }
            stpcpy(found->mount, mount);
            break;
        }
    }
    if (stream) {
        fclose(stream);
    }
}

static bool holds_number(const brt_folder *folder, const char *file, const char *key) {
    char text[BRT_VALUE_BYTES];
    return brt_read_text(folder, file, text, sizeof text) &&
           brt_parse_number(key ? brt_find_field(text, key) : text) >= 0;
}

/* A group with no limit is left out, which keeps a refresh short. */
static void observe_group(const brt_folder *group, bool is_v1) {
    const char *limit = is_v1 ? "memory.limit_in_bytes" : "memory.max";
    if (holds_number(group, limit, NULL) ||
        (is_v1 ? holds_number(group, "memory.stat", "hierarchical_memory_limit")
               : holds_number(group, "memory.high", NULL))) {
        brt_watch_file(group, limit, "max");
        brt_watch_file(group, "memory.high", "high");
        brt_watch_file(group, is_v1 ? "memory.usage_in_bytes" : "memory.current", "current");
        brt_watch_file(group, "memory.stat", "stat");
    }
    brt_note_file(group, "dmem.max", "dmem.max");
    if (brt_fact(&group->prefix, "dmem.max")) {
        brt_watch_file(group, "dmem.current", "dmem.current");
    }
}

void brt_observe_cgroups(brt_files *files) {
    brt_folder root;
    brt_folder_at(&root, files, (brt_fact_prefix){0}, "%s", "");
    hierarchy hierarchies[] = {{.mount = "/sys/fs/cgroup"},
                               {.is_v1 = true, .mount = "/sys/fs/cgroup/memory"}};
    int number = 0;
    for (hierarchy *each = hierarchies; each < hierarchies + 2; each++) {
        find_group(&root, each);
        find_mount(&root, each);
        if (!strcmp(each->group, "/")) {
            each->group[0] = '\0';
        }
        for (char *end = strchr(each->group, '\0'); end; end = strrchr(each->group, '/')) {
            *end = '\0';
            brt_folder group;
            brt_folder_at(&group, files, brt_prefix_at(files->facts, "cgroup/%d/", number++),
                          "%s%s", each->mount, each->group);
            observe_group(&group, each->is_v1);
        }
    }
}
