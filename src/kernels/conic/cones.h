/* Projections of the vector S on the dual cones, into U. The metric is constant over each cone but
 * the box, and so does not affect them. */
#ifndef BERTH_KERNELS_CONIC_CONES_H
#define BERTH_KERNELS_CONIC_CONES_H

enum { MOST_BOX_STEPS = 200 };

/* The projection of (t, v) on ‖v‖ ≤ t is (*head, v times the result). */
DEVICE double shrink_second_order(double t, double squares, double *head) {
    const double norm = square_root(squares);
    *head = norm <= t ? t : greater((t + norm) / 2, 0);
    return norm <= t ? 1 : *head > 0 ? *head / norm : 0;
}

/* A thread for each block. */
DEVICE void project_small(CONIC_ARGUMENTS) {
    EACH_ITEM(index) {
        GLOBAL cone_block *block = on->blocks + index;
        GLOBAL const double *from = VECTOR_OF(S) + block->first;
        GLOBAL double *to = VECTOR_OF(U) + block->first;
        if (block->kind != CONE_SECOND_ORDER) {
            const triple u = project_triple(triple_of(from[0], from[1], from[2]), block);
            to[0] = u.x;
            to[1] = u.y;
            to[2] = u.z;
            continue;
        }
        const int rows = block->rows;
        double squares = 0;
        for (int i = 1; i < rows; i++) {
            squares += from[i] * from[i];
        }
        double head;
        const double factor = shrink_second_order(from[0], squares, &head);
        to[0] = head;
        for (int i = 1; i < rows; i++) {
            to[i] = factor * from[i];
        }
    }
}

/* A team for each chunk. It sums the squares of S after the cone's first row, or with `mode` the
 * work vector. */
DEVICE void sum_chunks(CONIC_ARGUMENTS) {
    const int index = with->first + team.task;
    const cone_block chunk = on->blocks[index];
    GLOBAL const double *from = with->mode ? VECTOR_OF(WORK) : VECTOR_OF(S);
    double sum = 0;
    EACH_LANE(i, chunk.first + (!with->mode && index == chunk.first_chunk),
              chunk.first + chunk.rows) {
        sum += with->mode ? from[i] : from[i] * from[i];
    }
    leave_sum(on, with, team, 0, sum);
}

DEVICE double sum_of_cone(CONIC_ARGUMENTS, cone_block chunk) {
    double sum = 0;
    EACH_LANE(i, 0, chunk.chunks) {
        sum += on->parts[chunk.first_chunk - with->first + i];
    }
    return join_team(team, 1, sum);
}

DEVICE void project_chunks(CONIC_ARGUMENTS) {
    const cone_block chunk = on->blocks[with->first + team.task];
    const int first = on->blocks[chunk.first_chunk].first;
    double head;
    const double factor =
        shrink_second_order(VECTOR_OF(S)[first], sum_of_cone(on, with, team, chunk), &head);
    EACH_LANE(i, chunk.first, chunk.first + chunk.rows) {
        VECTOR_OF(U)[i] = i == first ? head : factor * VECTOR_OF(S)[i];
    }
}

/* The box is t l ≤ s ≤ t u. By Moreau, u = z + R⁻¹ s for the s in it that is nearest to -R z in the
 * norm of R⁻¹. For a given t that s is clipped, and the distance is a convex, piecewise quadratic
 * function of t. Newton's method goes to the minimum of the piece at hand, and ends exactly when
 * that piece stays the same. The calls cover the rows after t's. */

/* Looking just past t carries the search over a breakpoint that rounding would hide. */
DEVICE double probe_of(double t) {
    return t * (1 + 1e-14);
}

/* Adds a row to the numerator and the denominator of the piece's minimum. Where an infinite bound
 * meets a zero t, both comparisons are false. */
DEVICE void add_box_row(const conic_arrays *on, const conic_numbers *with, int i, double t,
                        double *sums) {
    GLOBAL const double *bounds = on->bounds + 2 * (int64)(i - with->first);
    const double z = VECTOR_OF(S)[i];
    const double r = VECTOR_OF(R)[i];
    const double bound = -r * z > t * bounds[1]   ? bounds[1]
                         : -r * z < t * bounds[0] ? bounds[0]
                                                  : 0;
    sums[0] -= bound * z;
    sums[1] += bound * bound / r;
}

DEVICE box_search next_box(const conic_arrays *on, const conic_numbers *with, box_search search,
                           double above, double below) {
    const int head = with->linear_end;
    const double probe = probe_of(search.t);
    const double minimum =
        greater((above - VECTOR_OF(S)[head]) / (below + 1 / VECTOR_OF(R)[head]), 0);
    if (minimum > probe) {
        search.low = probe;
    } else {
        search.high = probe;
    }
    search.is_done = !(absolute(minimum - search.t) > 1e-14 * search.t &&
                       search.high - search.low > 1e-13 * search.low);
    const int is_new = minimum > search.low && probe_of(minimum) < search.high;
    search.t = is_new           ? minimum
               : search.is_done ? search.t
                                : (greater(search.low, 0) + lesser(search.high, 4 * probe)) / 2;
    return search;
}

DEVICE void sum_box(CONIC_ARGUMENTS) {
    const box_search search = on->state->box;
    double sums[2] = {0, 0};
    if (!search.is_done) {
        EACH_ITEM(i) {
            add_box_row(on, with, i, probe_of(search.t), sums);
        }
    }
    leave_sum(on, with, team, 0, sums[0]);
    leave_sum(on, with, team, 1, sums[1]);
}

DEVICE void step_box(CONIC_ARGUMENTS) {
    const double above = join_parts(on, with, team, 0, 1);
    const double below = join_parts(on, with, team, 1, 1);
    if (!team.lane && !on->state->box.is_done) {
        on->state->box = next_box(on, with, on->state->box, above, below);
    }
}

/* One team takes whatever steps remain. */
DEVICE void finish_box(CONIC_ARGUMENTS) {
    box_search search = on->state->box;
    GLOBAL_BARRIER();
    for (int step = 0; step < MOST_BOX_STEPS && !search.is_done; step++) {
        double sums[2] = {0, 0};
        EACH_LANE(i, with->first, with->end) {
            add_box_row(on, with, i, probe_of(search.t), sums);
        }
        const double above = join_team(team, 1, sums[0]);
        search = next_box(on, with, search, above, join_team(team, 1, sums[1]));
    }
    if (!team.lane) {
        const int head = with->linear_end;
        on->state->box.t = search.t;
        VECTOR_OF(U)[head] = VECTOR_OF(S)[head] + search.t / VECTOR_OF(R)[head];
    }
}

DEVICE void project_box(CONIC_ARGUMENTS) {
    const double t = on->state->box.t;
    EACH_ITEM(i) {
        GLOBAL const double *bounds = on->bounds + 2 * (int64)(i - with->first);
        const double z = VECTOR_OF(S)[i];
        const double unit = t / VECTOR_OF(R)[i];
        const double beyond_upper = z + unit * bounds[1];
        const double beyond_lower = z + unit * bounds[0];
        VECTOR_OF(U)[i] = beyond_upper < 0 ? beyond_upper : beyond_lower > 0 ? beyond_lower : 0;
    }
}

#endif
