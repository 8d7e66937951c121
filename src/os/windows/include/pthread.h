/* The part of POSIX threads that Berth uses, on Windows' own locks. Unlike those of winpthreads
 * they hold no handle, so one on a stack needs no destroying. */
#ifndef BERTH_OS_WINDOWS_PTHREAD_H
#define BERTH_OS_WINDOWS_PTHREAD_H

#include <time.h>

typedef struct {
    void *word;
} brt_lock_word;

#define pthread_mutex_t brt_lock_word
#define pthread_cond_t brt_lock_word
#define pthread_once_t brt_lock_word
#define PTHREAD_MUTEX_INITIALIZER \
    { 0 }
#define PTHREAD_COND_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define PTHREAD_ONCE_INIT PTHREAD_MUTEX_INITIALIZER
typedef void *pthread_t;

#define pthread_mutex_lock brt_mutex_lock
#define pthread_mutex_trylock brt_mutex_trylock
#define pthread_mutex_unlock brt_mutex_unlock
#define pthread_cond_broadcast brt_cond_broadcast
#define pthread_cond_timedwait brt_cond_timedwait
#define pthread_cond_wait(changed, lock) brt_cond_timedwait(changed, lock, NULL)
#define pthread_once brt_once
#define pthread_create brt_thread_create
#define pthread_join brt_thread_join

int pthread_mutex_lock(pthread_mutex_t *lock);
int pthread_mutex_trylock(pthread_mutex_t *lock);
int pthread_mutex_unlock(pthread_mutex_t *lock);
int pthread_cond_broadcast(pthread_cond_t *changed);
int pthread_cond_timedwait(pthread_cond_t *changed, pthread_mutex_t *lock,
                           const struct timespec *until);
int pthread_once(pthread_once_t *once, void (*run)(void));
int pthread_create(pthread_t *thread, const void *attributes, void *(*run)(void *), void *argument);
int pthread_join(pthread_t thread, void **result);

static inline int pthread_mutex_init(pthread_mutex_t *lock, const void *attributes) {
    (void)attributes;
    lock->word = NULL;
    return 0;
}

static inline int pthread_mutex_destroy(pthread_mutex_t *lock) {
    (void)lock;
    return 0;
}

/* Windows has no fork. */
static inline int pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    (void)before, (void)parent, (void)child;
    return 0;
}

#endif
