/* How many threads a repeated job gets. Where other programs hold the cores, a team waits whole
 * time slices for a member, and a short job is many times quicker alone. So threads must keep
 * earning their place. No result depends on the choice. */
#ifndef BERTH_SPARSE_CPU_CREW_H
#define BERTH_SPARSE_CPU_CREW_H

typedef struct {
    int threads;      /* the most */
    double alone_ms;  /* for one unit of work: an estimate, until it has run alone */
    double credit_ms; /* what threads have saved of late; while it is negative they rest */
} brt_crew;

brt_crew brt_crew_of(int threads, double estimated_alone_ms);

int brt_crew_size(const brt_crew *crew);

/* Records that `units` of work took `ms` with brt_crew_size threads. */
void brt_crew_record(brt_crew *crew, double units, double ms);

#endif
