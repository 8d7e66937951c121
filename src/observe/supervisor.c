#include "observe/supervisor.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/clock.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CONTEXTS = 4, GRACE_MS = 100 };

typedef enum { WAITING, RUNNING, ENDED } job_state;

struct brt_job {
    brt_job *next;
    brt_probe probe;
    job_state state;
    double started_ms;
    char gpu[64];
    char command[];
};

struct brt_worker {
    brt_worker *next;
    brt_child child;
    const char *source;
    brt_job *job; /* NULL while idle */
};

static bool is_check(const brt_job *job) {
    return job->gpu[0] != '\0';
}

/* Counts the checks in `state`, on one GPU or, with NULL, on all. */
static int count_checks(const brt_supervisor *supervisor, job_state state, const char *gpu) {
    int count = 0;
    for (const brt_job *job = supervisor->jobs; job; job = job->next) {
        count += is_check(job) && job->state == state && (!gpu || !strcmp(job->gpu, gpu));
    }
    return count;
}

static brt_worker *find_worker(brt_supervisor *supervisor, const brt_job *job, int *failure) {
    for (brt_worker *idle = supervisor->workers; idle && !job->probe.alone; idle = idle->next) {
        if (!idle->job && idle->child.process.replies != BRT_CLOSED &&
            !strcmp(idle->source, job->probe.source)) {
            return idle;
        }
    }
    brt_worker *worker = BRT_NEW_ZEROED(brt_worker, 1);
    *failure = worker
                   ? brt_start_child(&worker->child, supervisor->program, job->probe.libraries, -1)
                   : ENOMEM;
    if (*failure) {
        brt_free(worker);
        return NULL;
    }
    worker->source = job->probe.source;
    worker->next = supervisor->workers;
    supervisor->workers = worker;
    supervisor->worker_count++;
    return worker;
}

/* Whether nothing waits for this check's child, or for its context to be gone. */
static bool is_last_check(const brt_supervisor *supervisor, const brt_job *check) {
    bool is_last = is_check(check);
    for (const brt_job *job = supervisor->jobs; job && is_last; job = job->next) {
        is_last = job->state != WAITING || (strcmp(job->gpu, check->gpu) != 0 &&
                                            strcmp(job->probe.source, check->probe.source) != 0);
    }
    return is_last;
}

static void start_job(brt_supervisor *supervisor, brt_job *job) {
    int failure = 0;
    brt_worker *worker = find_worker(supervisor, job, &failure);
    if (!worker) {
        const char *prefix = job->probe.answer.text;
        supervisor->facts->incomplete |= failure == ENOMEM;
        brt_set_fact(supervisor->facts, prefix, "stage", "start");
        brt_set_fact(supervisor->facts, prefix, "message", strerror(failure));
        brt_set_fact(supervisor->facts, prefix, "end", "skipped");
        job->state = ENDED;
        return;
    }
    worker->job = job;
    job->state = RUNNING;
    job->started_ms = brt_now_ms();
    bool is_last = is_last_check(supervisor, job);
    char line[PATH_MAX + BRT_LINE_BYTES];
    snprintf(line, sizeof line, "%s%s", is_last ? BRT_LAST_REQUEST : "", job->command);
    job->probe.alone |= is_last;
    brt_tell_child(&worker->child, line);
}

void brt_add_probe(brt_supervisor *supervisor, const brt_probe *probe) {
    brt_job **end = &supervisor->jobs;
    for (; *end; end = &(*end)->next) {
        if (!strcmp((*end)->probe.answer.text, probe->answer.text)) {
            return;
        }
    }
    size_t bytes = strlen(probe->source) + strlen(probe->request) + 2;
    brt_job *job = brt_allocate_zeroed(1, sizeof *job + bytes);
    if (!job) {
        supervisor->facts->incomplete = true;
        return;
    }
    job->probe = *probe;
    snprintf(job->gpu, sizeof job->gpu, "%s", probe->gpu ? probe->gpu : "");
    snprintf(job->command, bytes, "%s %s", probe->source, probe->request);
    *end = job;
    if (!is_check(job)) {
        start_job(supervisor, job);
    }
}

static void start_checks(brt_supervisor *supervisor) {
    int running = count_checks(supervisor, RUNNING, NULL);
    for (brt_job *job = supervisor->jobs; job && running < MOST_CONTEXTS; job = job->next) {
        if (job->state == WAITING && !count_checks(supervisor, RUNNING, job->gpu)) {
            start_job(supervisor, job);
            running += job->state == RUNNING;
        }
    }
}

/* A check that keeps others waiting gets an equal share of the time that was left when it began:
 * one for itself, one for each round of GPUs not yet tried, and one for the further APIs. */
static double cut_off_time(const brt_supervisor *supervisor, const brt_job *running, int untried) {
    if (!is_check(running)) {
        return supervisor->deadline_ms;
    }
    bool holds_others = count_checks(supervisor, WAITING, running->gpu) > 0 ||
                        (count_checks(supervisor, RUNNING, NULL) == MOST_CONTEXTS &&
                         count_checks(supervisor, WAITING, NULL) > untried);
    int64_t shares = 1 + brt_divide_up(untried, MOST_CONTEXTS) + holds_others;
    return running->started_ms + (supervisor->deadline_ms - running->started_ms) / (double)shares;
}

static int count_untried_gpus(const brt_supervisor *supervisor) {
    int count = 0;
    for (const brt_job *job = supervisor->jobs; job; job = job->next) {
        if (job->state == WAITING) {
            const brt_job *first = supervisor->jobs;
            while (strcmp(first->gpu, job->gpu) != 0) {
                first = first->next;
            }
            count += first == job;
        }
    }
    return count;
}

/* Waits for any busy child to speak or to run out of time. False if none is busy. */
static bool wait_for_children(const brt_supervisor *supervisor, int untried, double until_ms) {
    brt_process *busy = BRT_NEW(brt_process, supervisor->worker_count);
    supervisor->facts->incomplete |= !busy;
    int count = 0;
    for (const brt_worker *each = supervisor->workers; busy && each; each = each->next) {
        if (each->job) {
            busy[count++] = each->child.process;
            until_ms = fmin(until_ms, cut_off_time(supervisor, each->job, untried));
        }
    }
    if (count) {
        brt_await_processes(busy, count, until_ms);
    }
    brt_free(busy);
    return count > 0;
}

/* True if its job has ended. A child is used again only after a success. */
static bool attend_to(brt_supervisor *supervisor, brt_worker *worker, int untried) {
    brt_job *job = worker->job;
    const brt_fact_prefix *answer = &job->probe.answer;
    if (!brt_hear_child(&worker->child, supervisor->facts, answer->text)) {
        if (brt_now_ms() < cut_off_time(supervisor, job, untried)) {
            return false;
        }
        brt_cut_off_child(&worker->child, supervisor->facts, answer->text, "timeout");
    }
    if (job->probe.alone || !brt_fact_is(answer, "end", "done")) {
        brt_kill_process(&worker->child.process);
    }
    brt_log(BERTH_LOG_DETAIL, "probe '%s': %s after %.1f ms", job->command,
            brt_fact_or(answer, "end", "lost"), brt_now_ms() - job->started_ms);
    job->state = ENDED;
    worker->job = NULL;
    return true;
}

bool brt_run_probes(brt_supervisor *supervisor, double until_ms) {
    bool reading_ended = false;
    while (!reading_ended && brt_now_ms() < until_ms) {
        start_checks(supervisor);
        int untried = count_untried_gpus(supervisor);
        if (!wait_for_children(supervisor, untried, until_ms)) {
            break;
        }
        for (brt_worker *worker = supervisor->workers; worker; worker = worker->next) {
            bool is_reading = worker->job && !is_check(worker->job);
            if (worker->job && attend_to(supervisor, worker, untried)) {
                reading_ended |= is_reading;
            }
        }
    }
    return reading_ended;
}

void brt_end_probes(brt_supervisor *supervisor) {
    for (brt_worker *worker = supervisor->workers; worker; worker = worker->next) {
        brt_kill_process(&worker->child.process);
    }
    double patience = fmin(brt_now_ms() + BRT_EXIT_WAIT_MS, supervisor->deadline_ms + GRACE_MS);
    for (brt_worker *next; supervisor->workers; supervisor->workers = next) {
        next = supervisor->workers->next;
        brt_reap_process(&supervisor->workers->child.process,
                         supervisor->leaves_children ? 0 : patience);
        brt_free(supervisor->workers);
    }
    for (brt_job *next; supervisor->jobs; supervisor->jobs = next) {
        next = supervisor->jobs->next;
        if (supervisor->jobs->state != ENDED) {
            brt_set_fact(supervisor->facts, supervisor->jobs->probe.answer.text, "end", "timeout");
        }
        brt_free(supervisor->jobs);
    }
}
