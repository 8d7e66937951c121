/* How many threads a guest in the caller's process may use. */
#ifndef BERTH_SPARSE_THREADS_H
#define BERTH_SPARSE_THREADS_H

enum { BRT_MOST_THREADS = 1024 };

/* `asked` is the caller's count, or 0 for the default. */
int brt_thread_count(int asked);

/* The cores that the process's cgroups pay for, rounded up, by the files under `root`. */
int brt_cpu_quota(const char *root);

#endif
