/* Talking to a running berth-probe, and ending it. */
#include "observe/child.h"

#include "observe/text.h"
#include "os/clock.h"
#include "os/threads.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
}

void brt_tell_child(brt_child *child, const char *command) {
    char line[PATH_MAX + BRT_LINE_BYTES];
    size_t length = strnlen(command, sizeof line - 1);
    memcpy(line, command, length);
    line[length] = '\n';
    child->lines = 0;
    /* If this fails the child is gone, which hearing from it will show. */
    send(child->socket, line, length + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void brt_child_descriptors(const brt_child *child, struct pollfd descriptors[2]) {
    descriptors[0] = (struct pollfd){.fd = child->socket, .events = POLLIN};
    descriptors[1] = (struct pollfd){.fd = child->output, .events = POLLIN};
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
    ssize_t count = child->output < 0 ? -1 : read(child->output, text + held, 16384);
    if (count == 0) {
        close_descriptor(&child->output);
    } else if (count > 0) {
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
    brt_kill_child(child);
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
        ssize_t count = recv(child->socket, child->reply + child->held,
                             sizeof child->reply - child->held, MSG_DONTWAIT);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            keep_last_output(child);
            return false;
        }
        if (count <= 0) {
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
        struct pollfd descriptors[2];
        brt_child_descriptors(child, descriptors);
        brt_poll_until(descriptors, 2, deadline_ms);
    } while (!brt_hear_child(child, facts, prefix));
    return true;
}

/* The host may have reaped it, or have the kernel do so; then its number is no longer ours. */
static bool is_still_ours(brt_child *child) {
    if (child->pid > 0 && waitpid(child->pid, NULL, WNOHANG) != 0) {
        child->pid = 0;
    }
    return child->pid > 0;
}

void brt_kill_child(brt_child *child) {
    if (is_still_ours(child)) {
        kill(-child->pid, SIGKILL);
    }
    close_descriptor(&child->socket);
    close_descriptor(&child->output);
    child->held = 0;
}

static void *reap_whenever(void *pid) {
    waitpid((pid_t)(intptr_t)pid, NULL, 0);
    return NULL;
}

void brt_reap_child(brt_child *child, double deadline_ms) {
    while (is_still_ours(child) && brt_now_ms() < deadline_ms) {
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    if (child->pid > 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread outlives anything to point at */
        brt_start_thread(reap_whenever, (void *)(intptr_t)child->pid);
        child->pid = 0;
    }
}

void brt_poll_until(struct pollfd *descriptors, int count, double deadline_ms) {
    poll(descriptors, (nfds_t)count, (int)fmin(fmax(ceil(deadline_ms - brt_now_ms()), 0), 60000));
}
