#ifndef BERTH_OS_WINDOWS_SCHED_H
#define BERTH_OS_WINDOWS_SCHED_H

#define sched_yield brt_yield
int sched_yield(void);

#endif
