/* The GPU's plan: tables for the device, and the launches that walk them. It needs no device. */
#ifndef BERTH_SPARSE_GPU_PLAN_H
#define BERTH_SPARSE_GPU_PLAN_H

#include "base/list.h"
#include "sparse/factor/factor.h"

/* It needs the words that the headers above define. */
#include "kernels/layout.h"

/* Each kind of sums has these four tables in a row. */
enum { SUM_GROUPS, SUM_ROWPTR, SUM_TARGETS, SUM_TERMS, SUM_TABLES };

typedef enum {
    TABLE_DIAGONALS,         /* int: each unknown's diagonal entry */
    TABLE_VALUE_INDEX,       /* each entry's index in the factor */
    TABLE_MIRRORED,          /* char, if Hermitian: whether the pivot order transposes an entry */
    TABLE_COLUMN_OF,         /* int: each unknown's column */
    TABLE_SIGNS,             /* signed char, by column */
    TABLE_SIMPLICIAL_COLPTR, /* int: each simplicial column's index in the factor */
    TABLE_SIMPLICIAL_ROWS,   /* int, the diagonal first; only threshold pivoting keeps them */
    TABLE_FRONTS,
    TABLE_SLOT_COLUMNS, /* int: the column that each slot adds to */
    TABLE_EXTEND_INDICES,
    TABLE_SCATTER_ROWPTR,
    TABLE_SCATTERS,
    TABLE_FRONT_LIST, /* int: small fronts, in the order of their launches */
    TABLE_TILE_TASKS,
    TABLE_COLUMN_TASKS,
    TABLE_SOLVE_TASKS,
    TABLE_PRODUCTS, /* the simplicial columns' Schur complement */
    TABLE_FORWARD = TABLE_PRODUCTS + SUM_TABLES,
    TABLE_BACKWARD = TABLE_FORWARD + SUM_TABLES,
    TABLE_COUNT = TABLE_BACKWARD + SUM_TABLES
} brt_table;

/* One table of sums would only repeat another. */
static inline int brt_sum_table(int kind, int part) {
    return kind == TABLE_BACKWARD && part == SUM_ROWPTR ? TABLE_SIMPLICIAL_COLPTR : kind + part;
}

#define BRT_SMALL_WORK(rows) WORK_SMALL_##rows,

typedef enum {
    SMALL_CLASSES(BRT_SMALL_WORK) WORK_CLEAR,
    WORK_PLACE_VALUES,
    WORK_REGULARISE,
    WORK_PLACE_NORMS,
    WORK_FINISH_SIMPLICIAL,
    WORK_EXTEND_ADD,
    WORK_UPDATE_TILES,
    WORK_FACTOR_DIAGONAL,
    WORK_SCALE_TILES,
    WORK_TAKE_COMPLEMENT,
    WORK_MEASURE_SIMPLICIAL,
    WORK_MEASURE_TILED,
    WORK_TEST_PIVOTS,
    WORK_COUNT_PIVOTS,
    WORK_KEEP_PANELS, /* these three are copies to and from the host */
    WORK_KEEP_CONTRIBUTIONS,
    WORK_TAKE_CONTRIBUTIONS,
    WORK_FORWARD_SMALL,
    WORK_FORWARD,
    WORK_BACKWARD,
    WORK_BACKWARD_SMALL,
    WORK_SUMS,
    WORK_FINISH_SUMS
} brt_work;

enum {
    SMALL_CLASS_COUNT = WORK_CLEAR,
    SIMPLICIAL_LEVELS = 4,
    SOLVE_TICKETS = 4,
    WORKSPACE_PARTITIONS =
        2 /* how many times its panels' room a partition has for its contribution blocks */
};

typedef struct {
    int first;
    int end;
} brt_range;

/* A part of the factor that lies in one array. The first holds the simplicial columns, and every
 * front too unless the factor is cut. */
typedef struct {
    brt_range fronts; /* siblings, with their subtrees, or one cut front */
    brt_range strips; /* of a cut front; otherwise empty */
    window panels;
} brt_partition;

/* One launch, before there is a device. */
typedef struct {
    brt_work work;
    int64_t first;
    int64_t count;
    int from; /* strips; for sums, the first of their tables */
    int to;
    int phase;
    int lane;
    int partition;
    int earlier;      /* the strips that it reads lie so many partitions before */
    window workspace; /* empty where it has the whole workspace */
    window handed;    /* the contribution blocks that come from or go to the host */
} brt_stage;

typedef struct {
    const brt_factor_spec *spec;
    bool chained;              /* a solve's tasks may wait for each other inside one launch */
    int64_t partition_entries; /* the most in a partition, which grows to least_partition; 0 leaves
                                  it whole */

    int32_t n;
    int32_t *order; /* the unknown of each column */

    int32_t kept; /* the last columns, of a Schur complement: the first front's, which is the one
                     root */

    int32_t simplicial;
    int32_t simplicial_levels[SIMPLICIAL_LEVELS + 1]; /* each level's first column */
    int32_t simplicial_entries;
    int32_t *front_of; /* each later column's front */
    brt_list levels;   /* int: the first front at each depth from the roots, and then their count */
    brt_list children; /* int: how many each front has */

    brt_list partitions;
    int64_t least_partition;
    int64_t factor_entries;
    int64_t workspace_entries;
    int64_t handed_entries;
    int64_t solve_rows;
    int64_t partials; /* the most segments in one launch of sums */

    brt_list tables[TABLE_COUNT];
    brt_list simplicial_stages; /* the elimination of the simplicial columns */
    brt_list product_stages;    /* what they subtract from the fronts */
    brt_list factor_stages;     /* all of the factorisation */
    brt_list front_stages;      /* a solve's over the fronts */
    brt_list backward_stages;   /* and then over the simplicial columns */
    brt_list solve_stages;      /* all of a solve */
} brt_gpu_plan;

/* The plan comes with its first three fields set. */
berth_status brt_gpu_plan_build(const brt_symbolic *elimination, brt_gpu_plan *plan,
                                berth_error *error);

/* Frees the host's copy of what the device now holds. The counts stay. */
void brt_gpu_plan_drop_tables(brt_gpu_plan *plan);
void brt_gpu_plan_free(brt_gpu_plan *plan);

static inline void *brt_table_items(const brt_gpu_plan *plan, int table) {
    return plan->tables[table].items;
}

static inline bool brt_plan_pivots(const brt_gpu_plan *plan) {
    return plan->spec->rule.most_growth > 0;
}

static inline int brt_entry_weight(const brt_factor_spec *spec) {
    return ENTRY_WEIGHT(spec->is_lu ? 2 : 1, brt_scalar_bytes(brt_factor_type(spec)));
}

brt_merge_rule brt_gpu_should_merge; /* for threshold pivoting */

/* The steps of brt_gpu_plan_build, in order. False, or a list that says so, is a lack of memory. */
berth_status brt_plan_columns(brt_gpu_plan *plan, const brt_symbolic *elimination,
                              berth_error *error);
void brt_choose_assembly(brt_gpu_plan *plan);
bool brt_plan_partitions(brt_gpu_plan *plan);
bool brt_size_assembly(brt_gpu_plan *plan);
bool brt_plan_assembly(brt_gpu_plan *plan);
bool brt_plan_values(brt_gpu_plan *plan);
bool brt_plan_simplicial(brt_gpu_plan *plan);
bool brt_schedule_solve(brt_gpu_plan *plan);
void brt_schedule_factor(brt_gpu_plan *plan);

/* The entries in the first columns of a packed lower triangle. */
static inline int64_t brt_packed_entries(int64_t rows, int64_t columns) {
    return packed_column(rows, columns) + columns;
}

static inline int64_t brt_contribution_entries(const front *f) {
    return brt_packed_entries(f->below, f->below);
}

/* A factor that is cut may be of any size. */
static inline int brt_index_kind(const brt_gpu_plan *plan) {
    return plan->partition_entries || plan->factor_entries > UINT32_MAX ? INDEX_64 : INDEX_32;
}

bool brt_extend_value_index(brt_gpu_plan *plan, int table, int64_t count);

/* Makes an item of that table the index of L's entry in the factor. */
void brt_set_value_index(const brt_gpu_plan *plan, int table, int64_t item, int32_t row,
                         int32_t column);

/* Starts to fetch what that call reads for these columns. */
void brt_prefetch_columns(const brt_gpu_plan *plan, const int32_t *columns, int count);

/* The children of fronts that follow each other in a level follow each other too. */
brt_range brt_children_of(const brt_gpu_plan *plan, brt_range fronts);

int32_t brt_lower_bound(const int32_t *values, int32_t count, int32_t wanted);

/* Shares the sums `first` to `end` of a kind among work-groups, and appends their launches. */
void brt_stage_sums(brt_gpu_plan *plan, brt_table kind, int64_t first, int64_t end,
                    brt_list *stages);

#endif
