/* The conic solver's operations, and what they work on. The host compiles this folder too, so each
 * operation exists once for the CPU and every GPU.
 *
 * An operation has tasks, and a team does each: a work-group on a GPU, and one thread on the CPU.
 * A vector holds x's n items, then y's m, and then τ's one. */
#ifndef BERTH_KERNELS_CONIC_LAYOUT_H
#define BERTH_KERNELS_CONIC_LAYOUT_H

/* Each has its team's size on a GPU, and the doubles that the team shares. */
#define CONIC_OPERATIONS(X)                 \
    X(join_totals, THREADS, THREADS)        \
    X(add_correction, THREADS, THREADS)     \
    X(find_tau, THREADS, THREADS)           \
    X(reflect, THREADS, 1)                  \
    X(advance_cones, THREADS, 1)            \
    X(refresh, THREADS, 1)                  \
    X(restart, THREADS, THREADS)            \
    X(scale_guess, THREADS, 1)              \
    X(scale_costs, THREADS, 1)              \
    X(unscale, THREADS, 1)                  \
    X(project_small, THREADS, 1)            \
    X(sum_chunks, THREADS, THREADS)         \
    X(project_chunks, THREADS, THREADS)     \
    X(sum_box, THREADS, THREADS)            \
    X(step_box, THREADS, THREADS)           \
    X(finish_box, THREADS, THREADS)         \
    X(project_box, THREADS, 1)              \
    X(project_psd, SMALL_ORDER, PSD_SHARES) \
    X(remember, THREADS, 1)                 \
    X(correlate, THREADS, THREADS)          \
    X(collect_products, THREADS, THREADS)   \
    X(find_weights, THREADS, 1)             \
    X(extrapolate, THREADS, 1)              \
    X(measure_step, THREADS, THREADS)       \
    X(safeguard, THREADS, THREADS)          \
    X(undo_extrapolation, THREADS, 1)       \
    X(split_iterate, THREADS, 1)            \
    X(measure_residuals, THREADS, THREADS)  \
    X(rate_rows, THREADS, THREADS)          \
    X(propose_multipliers, THREADS, 1)      \
    X(average_small, THREADS, 1)            \
    X(average_chunks, THREADS, THREADS)     \
    X(measure_proposal, THREADS, THREADS)   \
    X(set_metric, THREADS, 1)

enum {
    SMALL_ORDER = 32, /* the largest semidefinite block that a team projects */
    PSD_PITCH = SMALL_ORDER + 1,
    PSD_MATRIX = SMALL_ORDER * PSD_PITCH,
    PSD_SHARES = 2 * PSD_MATRIX + SMALL_ORDER
};

/* In the scaled problem, with K = [P + R_x, Aᵀ; A, -R_y]. */
enum {
    VECTOR_W,        /* the splitting's iterate */
    VECTOR_P,        /* K⁻¹ (R_x w_x, -R_y w_y) for the w before the last step, and then τ̃ */
    VECTOR_STEP,     /* what that right-hand side has gained since */
    VECTOR_G,        /* K⁻¹ h */
    VECTOR_H,        /* (c, -b) */
    VECTOR_R,        /* the metric's diagonal */
    VECTOR_U,        /* (x, y, τ) */
    VECTOR_S,        /* (0, s, κ); while the cones work, the point that they project */
    VECTOR_SCALING,  /* the equilibration's */
    VECTOR_DIAGONAL, /* P's */
    VECTOR_SIZES,    /* the largest entry in each column of A, and then in each cone's rows */
    VECTOR_MULTIPLIER, /* of the scale, for each row */
    VECTOR_WORK,
    VECTOR_KX, /* K (x, 0) */
    VECTOR_KY, /* K (0, y) */
    VECTOR_COUNT
};

enum { CONE_SECOND_ORDER, CONE_EXP, CONE_DUAL_EXP, CONE_POWER, CONE_DUAL_POWER, CONE_PSD };

/* A cone's rows, or a chunk of a large cone's. */
typedef struct {
    int first;
    int rows;
    int kind;
    int order;       /* of a semidefinite block */
    int first_chunk; /* these two are of the whole cone */
    int chunks;
    double exponent;
    double root; /* of the last projection's equation, which starts the next search */
} cone_block;

/* Sums, and from TOTAL_PRIMAL on maxima of magnitudes. Those are in the caller's units times σ,
 * unless they are called scaled. */
enum {
    TOTAL_XPX,
    TOTAL_CX,
    TOTAL_BY,
    TOTAL_SY,
    TOTAL_ROW_SQUARES, /* of the largest term in each row of A x + s = b τ */
    TOTAL_BOX_AX,      /* these two are of the box's first row */
    TOTAL_BOX_S,
    TOTAL_TAU,
    TOTAL_KAPPA,
    TOTAL_PRIMAL,
    TOTAL_AX,
    TOTAL_S,
    TOTAL_AX_S,
    TOTAL_DUAL,
    TOTAL_PX,
    TOTAL_ATY,
    TOTAL_SCALED_PRIMAL,
    TOTAL_SCALED_DUAL,
    TOTAL_RELATIVE_AX_S, /* these three are scaled, and each item is over its row's size */
    TOTAL_RELATIVE_PX,
    TOTAL_RELATIVE_ATY,
    RESIDUAL_TOTALS,

    TOTAL_GRG = RESIDUAL_TOTALS,
    TOTAL_LOG_RATES,
    TOTAL_MOVE, /* the largest factor between a multiplier and its proposal */
    TOTAL_COUNT
};

/* The modes of set_metric. A swap is with the work vector. */
enum { MULTIPLIERS_RESET, MULTIPLIERS_SWAP };

/* The search for the box's t. */
typedef struct {
    double t;
    double low;
    double high;
    int64 is_done;
} box_search;

typedef struct {
    double regularisation; /* these three are the settings */
    double relaxation;
    int64 is_type_1;

    double factor;   /* brings w to a fixed norm */
    double residual; /* the square of the one before the last extrapolation */
    int64 calls;     /* since the memory was last cleared */
    int64 is_pending;
    int64 is_rejected; /* the iteration that has just ended is undone */

    int64 accepted; /* the rest is statistics */
    int64 rejected;
    int64 not_finite;
    int64 too_large;
    double last_norm;
    double last_regularisation;
} anderson_state;

typedef struct {
    double alpha;
    double w_squared; /* of the w before the last step */
    int64 has_begun;
    box_search box;
    anderson_state anderson;
    double totals[TOTAL_COUNT];
} conic_state;

#define CONIC_ARRAYS(X)                                                               \
    X(conic_state, state)                                                             \
    X(double, vectors)                                                                \
    X(double, parts) /* what each task of a reduction leaves */                       \
    X(cone_block, blocks)                                                             \
    X(double, bounds)   /* the box's, lower and upper for each row after the first */ \
    X(double, history)  /* Anderson acceleration's vectors */                         \
    X(double, products) /* and its small matrices */

#define CONIC_FIELD(type, name) GLOBAL type *name;
typedef struct {
    CONIC_ARRAYS(CONIC_FIELD)
} conic_arrays;

typedef struct {
    /* Of the problem. Each run of items ends where the next begins. */
    int64 stride; /* from one vector to the next */
    int n;
    int zero_end;
    int linear_end;
    int box_end;
    int size; /* n + m */
    int lookback;

    /* Of one call, which covers the items or blocks from `first` to `end`, `span` to a task. */
    int first;
    int end;
    int span;
    int parts; /* how many spans that makes */
    int mode;
    int target;
    double a;
    double b;
} conic_numbers;

#endif
