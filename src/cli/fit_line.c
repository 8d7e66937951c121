#include "cli/fit_line.h"

#include "fit/model/locate.h"

#include <string.h>

static void add_words(brt_list *line, const char *const *words, int count) {
    for (int i = 0; i < count; i++) {
        brt_list_add(line, (const void *)&words[i], sizeof *words);
    }
}

static void add_all(brt_list *line, const char *const *words) {
    for (; *words; words++) {
        add_words(line, words, 1);
    }
}

static brt_list ended(brt_list line) {
    add_words(&line, (const char *[]){NULL}, 1);
    return line;
}

brt_list fit_join_arguments(const brt_settings *settings, const berth_fit_plan *plan) {
    brt_list line = {0};
    add_all(&line, plan->arguments);
    const char *const *rest = settings->words;
    for (brt_argument each; brt_next_argument(&rest, &each);) {
        add_words(&line, each.words, each.flag >= FLAG_MODEL || each.cancels ? each.word_count : 0);
    }
    return ended(line);
}

static bool has_flag(const char *const *words, brt_flag flag) {
    for (brt_argument each; brt_next_argument(&words, &each);) {
        if (each.flag == flag) {
            return true;
        }
    }
    return false;
}

/* llama.cpp knows nothing of Berth's own options, of names in Ollama's store, or of URLs after -m.
 */
static void add_file(brt_list *words, const brt_settings *settings, fit_files *files, int kind) {
    static const brt_flag local[FILE_KINDS] = {FLAG_MODEL, FLAG_DRAFT, FLAG_PROJECTOR};
    static const char *const spelling[FILE_KINDS][2] = {
        {"-m", "-mu"}, {"-md", "-md"}, {"--mmproj", "-mmu"}};
    const char *name = files->names[kind];
    char *path = files->located[kind];
    if (!name || (!files->own[kind] && name != settings->given[local[kind]]) ||
        brt_locate_model(name, kind == FILE_PROJECTOR ? "projector" : "model", path, NULL)) {
        return;
    }
    if (files->own[kind] || brt_is_url(name) || strcmp(name, path) != 0) {
        add_words(words, (const char *[]){spelling[kind][brt_is_url(name)], path}, 2);
    }
}

brt_list fit_complete_command(char *const *program, int program_words, const brt_settings *settings,
                              fit_files *files, const berth_fit_plan *plan) {
    brt_list added = {0};
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        add_file(&added, settings, files, kind);
    }
    add_all(&added, plan->added_arguments);
    added = ended(added);
    if (added.lacked_memory) {
        return added;
    }
    brt_list line = {0};
    add_words(&line, (const char *const *)program, program_words);
    const char *const *rest = settings->words;
    for (brt_argument each; brt_next_argument(&rest, &each);) {
        /* Rules add up. Any other flag that is added replaces a given one, such as -ngl auto. */
        bool is_replaced = (each.flag < FLAG_COUNT && each.flag != FLAG_RULES &&
                            has_flag(added.items, each.flag)) ||
                           (each.flag == FLAG_MODEL && brt_is_url(each.value));
        add_words(&line, each.words, is_replaced ? 0 : each.word_count);
    }
    add_all(&line, added.items);
    brt_list_free(&added);
    return ended(line);
}
