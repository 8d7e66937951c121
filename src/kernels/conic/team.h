/* What the threads of a team do together. */
#ifndef BERTH_KERNELS_CONIC_TEAM_H
#define BERTH_KERNELS_CONIC_TEAM_H

typedef struct {
    int task;
    int lane;
    int lanes;
    LOCAL double *shares;
} conic_team;

#define CONIC_ARGUMENTS const conic_arrays *on, const conic_numbers *with, conic_team team

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a declarator */
#define EACH_LANE(i, first, end) for (int i = (first) + team.lane; i < (end); i += team.lanes)
#define EACH_OF_PART(i, part)                                                              \
    for (int i = with->first + (part)*with->span + team.lane, end_ = part_end(with, part); \
         i < end_; i += team.lanes)
#define EACH_ITEM(i) EACH_OF_PART(i, team.task)
/* NOLINTEND(bugprone-macro-parentheses) */

DEVICE int part_end(const conic_numbers *with, int part) {
    const int end = with->first + (part + 1) * with->span;
    return end < with->end ? end : with->end;
}

DEVICE GLOBAL double *vector_at(const conic_arrays *on, const conic_numbers *with, int which) {
    return on->vectors + which * with->stride;
}

#define VECTOR_OF(name) vector_at(on, with, VECTOR_##name)

/* Gives every lane the team's sum or maximum, joined in a fixed order. */
DEVICE double join_team(conic_team team, int adds, double value) {
    if (team.lanes == 1) {
        return value;
    }
    team.shares[team.lane] = value;
    BARRIER();
    for (int span = team.lanes / 2; span; span /= 2) {
        if (team.lane < span) {
            const double other = team.shares[team.lane + span];
            team.shares[team.lane] = value = adds ? value + other : greater(value, other);
        }
        BARRIER();
    }
    value = team.shares[0];
    BARRIER();
    GLOBAL_BARRIER();
    return value;
}

/* Leaves one part of total number `index`. */
DEVICE void leave_part(CONIC_ARGUMENTS, int index, int part, int adds, double value) {
    value = join_team(team, adds, value);
    if (!team.lane) {
        on->parts[(int64)index * with->parts + part] = value;
    }
}

DEVICE void leave_sum(CONIC_ARGUMENTS, int index, double value) {
    leave_part(on, with, team, index, team.task, 1, value);
}

/* The call covers the items that the parts came from. */
DEVICE double join_parts(CONIC_ARGUMENTS, int index, int adds) {
    double total = 0;
    EACH_LANE(part, 0, with->parts) {
        const double value = on->parts[(int64)index * with->parts + part];
        total = adds ? total + value : greater(total, value);
    }
    return join_team(team, adds, total);
}

/* A task for each total from `target` on, of which the first `mode` are sums. */
DEVICE void join_totals(CONIC_ARGUMENTS) {
    const double total = join_parts(on, with, team, team.task, team.task < with->mode);
    if (!team.lane) {
        on->state->totals[with->target + team.task] = total;
    }
}

#endif
