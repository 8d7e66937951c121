/* The processes that hold GPU memory. A device's are under client/PID/ among its own facts, and
 * what is known of each process is under process/PID/. */
#include "observe/linux/files.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "observe/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const device_regions[] = {"vram", "vram0", "vram1", "local0", "local1", NULL};
static const char *const host_regions[] = {"gtt", "system", "system0", NULL};

/* The keys are those of the kernel's drm-usage-stats. "memory" is amdgpu's old word for "resident".
 */
static int64_t bytes_in(const char *text, const char *const *regions) {
    static const char *const kinds[] = {"resident", "memory", "total"};
    int64_t sum = BERTH_UNKNOWN;
    for (; *regions; regions++) {
        int64_t bytes = BERTH_UNKNOWN;
        for (size_t i = 0; i < BRT_LENGTH(kinds) && bytes < 0; i++) {
            char key[32];
            snprintf(key, sizeof key, "drm-%s-%s", kinds[i], *regions);
            bytes = brt_parse_number(brt_find_field(text, key));
        }
        sum = bytes < 0 ? sum : brt_max(sum, 0) + bytes;
    }
    return sum;
}

static void add_to(brt_facts *facts, const brt_fact_prefix *client, const char *name,
                   int64_t bytes) {
    if (bytes >= 0) {
        brt_set_number(facts, client->text, name,
                       brt_max(brt_fact_number(client, name), 0) + bytes);
    }
}

/* Descriptors that dup or fork made are one client, which `seen` has counted once. */
static void count_client(brt_facts *facts, brt_facts *seen, int pid, const char *text) {
    const int64_t address = brt_parse_pci(brt_find_field(text, "drm-pdev"));
    char pci[BRT_PCI_BYTES];
    char id[24];
    brt_format_pci(pci, address);
    brt_copy_line(id, sizeof id, brt_find_field(text, "drm-client-id"));
    const brt_fact_prefix device = brt_prefix_at(facts, "pci/%s/", pci);
    const brt_fact_prefix counted = brt_prefix_at(seen, "%s/", pci);
    if (address < 0 || !brt_prefix_exists(&device) || (*id && brt_fact(&counted, id))) {
        return;
    }
    brt_set_fact(seen, counted.text, id, "");
    const brt_fact_prefix client = brt_prefix_at(facts, "%sclient/%d/", device.text, pid);
    add_to(facts, &client, "bytes", bytes_in(text, device_regions));
    add_to(facts, &client, "host_bytes", bytes_in(text, host_regions));
}

/* False if the process is another user's. */
static bool observe_descriptors(brt_files *files, brt_facts *seen, int pid) {
    brt_folder links;
    brt_folder details;
    brt_folder_at(&links, files, (brt_fact_prefix){0}, "/proc/%d/fd", pid);
    brt_folder_at(&details, files, (brt_fact_prefix){0}, "/proc/%d/fdinfo", pid);
    DIR *listing = opendir(links.path);
    const bool is_denied = !listing && errno == EACCES;
    for (const char *name; (name = brt_next_name(listing));) {
        char path[PATH_MAX];
        char target[16] = "";
        char text[4096];
        if (brt_path_in(&links, name, path) && readlink(path, target, sizeof target - 1) > 0 &&
            brt_after(target, "/dev/dri/") && brt_read_text(&details, name, text, sizeof text)) {
            count_client(files->facts, seen, pid, text);
        }
    }
    return !is_denied;
}

void brt_observe_drm_clients(brt_files *files) {
    brt_folder proc;
    brt_folder_at(&proc, files, (brt_fact_prefix){0}, "/proc");
    brt_facts seen = {0};
    int denied = 0;
    DIR *listing = opendir(proc.path);
    for (const char *name; (name = brt_next_name(listing));) {
        const int64_t pid = brt_parse_number(name);
        denied += pid > 0 && pid <= INT_MAX && !observe_descriptors(files, &seen, (int)pid);
    }
    brt_set_number(files->facts, "host/", "unread_processes", denied);
    files->facts->incomplete |= seen.incomplete;
    brt_facts_free(&seen);
}

/* The role stays in a capture, and the name does not. NVML's numbers may be those of another PID
 * namespace, and then there is neither. */
void brt_observe_process(brt_files *files, int pid) {
    brt_folder process;
    brt_folder_at(&process, files, brt_prefix_at(files->facts, "process/%d/", pid), "/proc/%d",
                  pid);
    char name[64];
    if (brt_prefix_exists(&process.prefix) || !brt_read_text(&process, "comm", name, sizeof name)) {
        return;
    }
    brt_copy_line(name, sizeof name, name);
    brt_set_fact(files->facts, process.prefix.text, "name", name);
    brt_set_fact(files->facts, process.prefix.text, "role",
                 pid == getpid() && !*files->root     ? "caller"
                 : brt_after(name, "nvidia-cuda-mps") ? "mps"
                                                      : "other");
}
