/* Talking to a running berth-probe. */
#include "observe/child.h"

#include "observe/text.h"
#include "os/clock.h"

#include <string.h>

void brt_tell_child(brt_child *child, const char *command) {
    char line[PATH_MAX + BRT_LINE_BYTES];
    size_t length = strnlen(command, sizeof line - 1);
    memcpy(line, command, length);
    line[length] = '\n';
    child->lines = 0;
    brt_send_request(&child->process, line, length + 1);
}

/* Text that was cut may start inside a path, where nothing would show that it is one. */
static const char *past_first_clause(const char *text) {
    const char *line = strchr(text, '\n');
    const char *clause = strstr(text, ": ");
    return clause && (!line || clause < line) ? clause + 2 : line ? line + 1 : "";
}

/* One read of a pipe's worth, so that a library that never stops printing cannot hold us. */
static void keep_last_output(brt_child *child) {
    enum { KEPT = sizeof child->last_output - 1 };
    char text[KEPT + 16384 + 1];
    size_t held = (size_t)(stpcpy(text, child->last_output) - text);
    ptrdiff_t count = brt_receive(&child->process, &child->process.output, text + held, 16384);
    if (count > 0) {
        held += (size_t)count;
        brt_make_printable(text, held);
        stpcpy(child->last_output, held > KEPT ? past_first_clause(text + held - KEPT) : text);
    }
}

static void end_answer(brt_child *child, brt_facts *facts, const char *prefix,
                       const char *outcome) {
    brt_set_fact(facts, prefix, "end", outcome);
    if (strcmp(outcome, "done") != 0) {
        keep_last_output(child);
        if (*child->last_output) {
            brt_set_fact(facts, prefix, "output", child->last_output);
        }
    }
}

void brt_cut_off_child(brt_child *child, brt_facts *facts, const char *prefix,
                       const char *outcome) {
    end_answer(child, facts, prefix, outcome);
    brt_kill_process(&child->process);
    child->held = 0;
}

/* Files the whole lines that are held, and is true after the last line of an answer. */
static bool take_lines(brt_child *child, brt_facts *facts, const char *prefix) {
    char *line = child->reply;
    bool ended = false;
    for (char *end; !ended && (end = memchr(line, '\n', child->held)); line = end + 1) {
        child->held -= (size_t)(end + 1 - line);
        brt_make_printable(line, (size_t)(end - line));
        char *text = strchr(line, ' ');
        if (!text || end - line >= BRT_LINE_BYTES || ++child->lines > BRT_MOST_REPLY_LINES) {
            brt_cut_off_child(child, facts, prefix, "garbled");
            return true;
        }
        *text++ = '\0';
        ended = !strcmp(line, "end");
        if (ended) {
            end_answer(child, facts, prefix, text);
        } else {
            brt_set_fact(facts, prefix, line, text);
        }
    }
    memmove(child->reply, line, child->held);
    return ended;
}

bool brt_hear_child(brt_child *child, brt_facts *facts, const char *prefix) {
    while (!take_lines(child, facts, prefix)) {
        if (child->held >= BRT_LINE_BYTES) {
            brt_cut_off_child(child, facts, prefix, "garbled");
            return true;
        }
        ptrdiff_t count =
            brt_receive(&child->process, &child->process.replies, child->reply + child->held,
                        sizeof child->reply - child->held);
        if (count == BRT_NOTHING_YET) {
            keep_last_output(child);
            return false;
        }
        if (count == 0) {
            brt_cut_off_child(child, facts, prefix, "crashed");
            return true;
        }
        child->held += (size_t)count;
    }
    return true;
}

bool brt_ask_child(brt_child *child, const char *command, brt_facts *facts, const char *prefix,
                   double deadline_ms) {
    brt_tell_child(child, command);
    do {
        if (brt_now_ms() >= deadline_ms) {
            brt_cut_off_child(child, facts, prefix, "timeout");
            return false;
        }
        brt_await_processes(&child->process, 1, deadline_ms);
    } while (!brt_hear_child(child, facts, prefix));
    return true;
}
