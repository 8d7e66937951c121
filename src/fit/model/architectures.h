/* What llama.cpp knows of an architecture that its files do not say. */
#ifndef BERTH_FIT_MODEL_ARCHITECTURES_H
#define BERTH_FIT_MODEL_ARCHITECTURES_H

enum {
    BRT_APPROXIMATE = 1 << 0,     /* its graph is not known to match llama.cpp's */
    BRT_SCALES_INPUT = 1 << 1,    /* the embeddings are scaled, though no key says so */
    BRT_RAW_ROUTING = 1 << 2,     /* the chosen experts' weights are not made to sum to 1 */
    BRT_WEIGHS_INPUT = 1 << 3,    /* those weights apply to the experts' input, not their output */
    BRT_NORMS_VALUES = 1 << 4,    /* values are normalised, with no weights */
    BRT_ROLLS_BACK = 1 << 5,      /* a recurrent layer keeps a state for each drafted token */
    BRT_SHARES_INDEXERS = 1 << 6, /* its long editions have an indexer in every fourth layer */
    BRT_NO_POSITIONS = 1 << 7,    /* attention encodes no positions */
    BRT_ADDS_TO_TRUNK = 1 << 8,   /* the feed-forward result is added into its input's memory */
    BRT_MIXES_TO_TRUNK = 1 << 9,  /* and so is the attention's or the recurrence's */
    BRT_RESHAPES_GATE = 1 << 10,  /* the attention's gate is a view, so it cannot be overwritten */
    BRT_FULL_LAYER_FIRST = 1 << 11, /* each period of windows starts with its full layer */
    BRT_NO_FLASH = 1 << 12,         /* llama.cpp turns flash attention off */
    BRT_ENCODES = 1 << 13,          /* it has no cache and no head, though no key says so */
    BRT_UNMIXED_INPUT = 1 << 14,    /* a batch cannot hold both tokens and embeddings */
    BRT_KEEPS_HEAD = 1 << 15,       /* an encoder whose head is loaded all the same */
    BRT_KEEPS_PREDICTORS = 1 << 16, /* their feed-forward networks are loaded even without MTP */
    BRT_PICKS_BLOCKS = 1 << 17,     /* its indexer picks blocks of cells for each of its heads */
    BRT_GATES_IN_STEPS = 1 << 18,   /* no one operation applies a feed-forward network's gate */
    BRT_BORROWS_CACHE = 1 << 19,    /* a draft whose layers read its target's last two caches */
    BRT_BORROWS_TABLES = 1 << 20,   /* one that may use its target's embeddings and head */
    BRT_BORROWS = BRT_BORROWS_CACHE | BRT_BORROWS_TABLES, /* the server's fitter leaves it out */
};

typedef struct {
    const char *name;
    int traits;
    int window_period; /* the last layer of each period sees everything; 0 for no window */
    int window;        /* where the file gives none */
    int window_layers; /* if set, only a model of this many layers has a window */
    int cache_layers;  /* if set, the layers after these share their caches */
    int index_rows; /* if set, its indexer scores pools of cells, and keeps this many keys for each
                     */
} brt_architecture;

/* Never NULL: an unknown name gets the general rule, which is BRT_APPROXIMATE. */
const brt_architecture *brt_find_architecture(const char *name);

#endif
