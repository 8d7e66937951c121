#include "kept.h"

#include "base/memory.h"

#include <string.h>

enum { MOST_KEPT = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kept *latest;

kept *take_kept(const kept_key *key) {
    pthread_mutex_lock(&lock);
    kept **link = &latest;
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0) { /* NOLINT(*-comparison) */
        link = &(*link)->next;
    }
    kept *entry = *link;
    if (entry) {
        *link = entry->next;
    } else if ((entry = BRT_NEW_ZEROED(kept, 1))) {
        memcpy(&entry->key, key, sizeof *key);
        pthread_mutex_init(&entry->lock, NULL);
    }
    if (entry) {
        entry->next = latest;
        entry->users++;
        latest = entry;
    }
    pthread_mutex_unlock(&lock);
    if (entry) {
        trim_kept(MOST_KEPT);
        pthread_mutex_lock(&entry->lock);
    }
    return entry;
}

void return_kept(kept *entry) {
    pthread_mutex_unlock(&entry->lock);
    pthread_mutex_lock(&lock);
    entry->users--;
    pthread_mutex_unlock(&lock);
}

/* Freeing waits for a GPU, so it is done outside the lock. */
int trim_kept(int most) {
    kept *dropped = NULL;
    int count = 0;
    pthread_mutex_lock(&lock);
    for (kept **link = &latest, *entry; (entry = *link);) {
        if (entry->users == 0 && (entry->key.n < 0 ? most == 0 : count >= most)) {
            *link = entry->next;
            entry->next = dropped;
            dropped = entry;
        } else {
            count += entry->key.n >= 0;
            link = &entry->next;
        }
    }
    pthread_mutex_unlock(&lock);
    for (kept *next; dropped; dropped = next) {
        next = dropped->next;
        berth_solver_free(dropped->solver);
        brt_gpu_close(dropped->gpu);
        pthread_mutex_destroy(&dropped->lock);
        brt_free(dropped);
    }
    return count;
}
