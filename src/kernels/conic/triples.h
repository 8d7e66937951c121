/* Projections on the exponential and the power cone. Each is the root of one equation.
 *
 * H. A. Friberg, "Projection onto the exponential cone: a univariate root-finding problem", Optim.
 * Methods Softw. 38(3), 2023, 457-473.
 * L. T. K. Hien, "Differential properties of Euclidean projection onto power cone", Math. Methods
 * Oper. Res. 82(3), 2015, 265-284. */
#ifndef BERTH_KERNELS_CONIC_TRIPLES_H
#define BERTH_KERNELS_CONIC_TRIPLES_H

enum { MOST_ROOT_STEPS = 120 };

/* Newton's method converges quadratically, so after a step this short only rounding is left. */
#define SHORT_STEP 1e-8

/* Beyond this, e to the power of a root is lost beside 1, even under a square root. */
#define LARGEST_ROOT 80.0

/* Keeps a logarithm or a quotient finite. A triple's largest entry is 1. */
#define NEGLIGIBLE 1e-100

typedef struct {
    double x;
    double y;
    double z;
} triple;

/* Newton's method on a function that is negative at `low` and positive at `high`. It bisects where
 * the steps leave that bracket, or do not halve. */
typedef struct {
    double at;
    double low;
    double high;
    double last_step;
} root_search;

DEVICE root_search search_from(double guess, double low, double high) {
    const root_search search = {clamped(guess, low, high), low, high, high - low};
    return search;
}

/* Says whether the root is found. */
DEVICE int step_to_root(root_search *search, double value, double slope) {
    if (value < 0) {
        search->low = search->at;
    } else {
        search->high = search->at;
    }
    const double step = value / slope;
    const int is_short = slope > 0 && absolute(step) <= SHORT_STEP;
    double next = search->at - step;
    if (!is_short &&
        !(next > search->low && next < search->high && 2 * absolute(step) <= search->last_step)) {
        next = (search->low + search->high) / 2;
    }
    search->last_step = absolute(next - search->at);
    search->at = clamped(next, search->low, search->high);
    return is_short || search->high - search->low <= 1e-14;
}

DEVICE triple triple_of(double x, double y, double z) {
    const triple v = {x, y, z};
    return v;
}

DEVICE triple times(double factor, triple v) {
    return triple_of(factor * v.x, factor * v.y, factor * v.z);
}

DEVICE triple on_ray(triple v, triple ray) {
    const double along = v.x * ray.x + v.y * ray.y + v.z * ray.z;
    return times(greater(along, 0) / (ray.x * ray.x + ray.y * ray.y + ray.z * ray.z), ray);
}

/* The part of v in the cone y exp(x / y) ≤ z, or the part in its polar. On the boundaries these lie
 * along (ρ, 1, exp ρ) and (1, 1 - ρ, -exp -ρ), where
 *
 *     ((ρ - 1) x + y) exp ρ - (x - ρ y) exp -ρ = (ρ² - ρ + 1) z,
 *
 * and both brackets on the left are positive. */
DEVICE triple split_exp(triple v, int wants_polar, double *root) {
    const double high = v.y > 0 ? v.x / v.y : __builtin_inf();
    const double low = v.x > 0 ? 1 - v.y / v.x : -__builtin_inf();
    const int is_inside = v.y > 0 && high < 600 && v.y * exponential(greater(high, -600)) <= v.z;
    if (is_inside || (v.x > 0 && low > -600 && v.x * exponential(-lesser(low, 600)) <= -v.z)) {
        return is_inside == wants_polar ? triple_of(0, 0, 0) : v;
    }
    if ((v.x <= 0 && v.y <= 0) || high <= -LARGEST_ROOT) {
        return wants_polar ? triple_of(0, lesser(v.y, 0), lesser(v.z, 0))
                           : triple_of(v.x, greater(v.y, 0), greater(v.z, 0));
    }
    if (low >= LARGEST_ROOT) {
        return wants_polar ? triple_of(v.x, v.y, lesser(v.z, 0)) : triple_of(0, 0, greater(v.z, 0));
    }
    root_search search =
        search_from(*root, greater(low, -LARGEST_ROOT), lesser(high, LARGEST_ROOT));
    for (int step = 0; step < MOST_ROOT_STEPS; step++) {
        const double rho = search.at;
        const double grown = exponential(rho);
        const double shrunk = 1 / grown;
        const double primal = (rho - 1) * v.x + v.y;
        const double polar = v.x - rho * v.y;
        if (step_to_root(&search, primal * grown - polar * shrunk - (rho * (rho - 1) + 1) * v.z,
                         (primal + v.x) * grown + (polar + v.y) * shrunk - (2 * rho - 1) * v.z)) {
            break;
        }
    }
    const double rho = *root = search.at;
    const double power = exponential(wants_polar ? -rho : rho);
    return on_ray(v, wants_polar ? triple_of(1, 1 - rho, -power) : triple_of(rho, 1, power));
}

/* The positive root of t² - given t = product, and the root of its discriminant. */
DEVICE double lifted(double given, double product, double *radical) {
    *radical = greater(square_root(given * given + 4 * product), NEGLIGIBLE);
    return greater(given < 0 ? 2 * product / (*radical - given) : (given + *radical) / 2,
                   NEGLIGIBLE * NEGLIGIBLE);
}

/* The logarithm of xᵃ y¹⁻ᵃ / z. */
DEVICE double power_margin(double a, double x, double y, double z) {
    const double least = NEGLIGIBLE * NEGLIGIBLE;
    return a * logarithm(greater(x / z, least)) + (1 - a) * logarithm(greater(y / z, least));
}

/* The projection on xᵃ y¹⁻ᵃ ≥ |z|. If it has r in the place of |z|, then its x solves
 * x (x - x₀) = a r (|z| - r), and its y likewise. The unknown is ln(r / (|z| - r)), which resolves
 * both ends of r's range. */
DEVICE triple project_power(triple v, double a, double *root) {
    const double z = absolute(v.z);
    if (z < NEGLIGIBLE) {
        return triple_of(greater(v.x, 0), greater(v.y, 0), 0);
    }
    if (v.x >= 0 && v.y >= 0 && power_margin(a, v.x, v.y, z) >= 0) {
        return v;
    }
    if (v.x <= 0 && v.y <= 0 &&
        power_margin(a, -v.x / greater(a, NEGLIGIBLE), -v.y / greater(1 - a, NEGLIGIBLE), z) >= 0) {
        return triple_of(0, 0, 0);
    }
    root_search search = search_from(*root, -LARGEST_ROOT, LARGEST_ROOT);
    for (int step = 0, is_found = 0;; step++) {
        const double odds = exponential(search.at);
        const double rest = z / (1 + odds);
        const double r = rest * odds;
        double x_radical;
        double y_radical;
        const double x = lifted(v.x, a * r * rest, &x_radical);
        const double y = lifted(v.y, (1 - a) * r * rest, &y_radical);
        if (is_found || step == MOST_ROOT_STEPS) {
            *root = search.at;
            return triple_of(x, y, v.z < 0 ? -r : r);
        }
        const double growth = a * a / (x * x_radical) + (1 - a) * (1 - a) / (y * y_radical);
        is_found = step_to_root(&search, -power_margin(a, x, y, r),
                                (rest - growth * r * rest * (rest - r)) / z);
    }
}

/* The projection on the dual of the block's cone. By Moreau, Π_K*(v) = v + Π_K(-v). */
DEVICE triple project_triple(triple given, GLOBAL cone_block *block) {
    const double size = greater(greater(absolute(given.x), absolute(given.y)), absolute(given.z));
    if (!(size > 1e-300 && size < 1e300)) {
        return times(0, given);
    }
    const int kind = block->kind;
    const double sign = kind == CONE_EXP || kind == CONE_POWER ? -1 : 1;
    const triple v = times(sign / size, given);
    double root = block->root;
    triple part = kind <= CONE_DUAL_EXP ? split_exp(v, kind == CONE_EXP, &root)
                                        : project_power(v, block->exponent, &root);
    block->root = root;
    if (kind == CONE_POWER) {
        part = triple_of(v.x - part.x, v.y - part.y, v.z - part.z);
    }
    return part.x == v.x && part.y == v.y && part.z == v.z ? given : times(sign * size, part);
}

#endif
