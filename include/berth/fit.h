/* Will it fit, and where? For any number of bytes, and for a GGUF model under llama.cpp.
 *
 * These calls share nothing, so any thread may make them at any time. Warnings go to the log. */
#ifndef BERTH_FIT_H
#define BERTH_FIT_H

#include <berth/devices.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Which figure of berth_memory to plan on. One that is unknown gives way to `available`, then to
 * `vulkan_budget`, then to `capacity`, with a warning. */
typedef enum {
    BERTH_BUDGET_DEFAULT, /* available; in berth_fit, managed if llama.cpp's variable asks for it */
    BERTH_BUDGET_AVAILABLE,
    BERTH_BUDGET_MANAGED,
    BERTH_BUDGET_REACHABLE
} berth_budget;

/* Lists the eligible devices that can each take `bytes`, roomiest first. No margin is added.
 * `indices` has room for berth_device_count entries. Finding none is a success.
 *
 * It gives BERTH_WRONG_SIZE if `bytes` is negative, and BERTH_BAD_OPTION for an unknown budget. */
BERTH_API berth_status berth_find_room(const berth_machine *machine, int64_t bytes,
                                       berth_budget budget, int *indices, int *count,
                                       berth_error *error);

/* Zero is the default of every field but `size`. */
typedef struct {
    size_t size; /* sizeof this struct */
    /* llama-server's, such as "-c", "8192", then NULL. The plan keeps these as they are. */
    const char *const *arguments;
    const char *projector; /* a projector to count too, named as the model is */
    const char *draft;     /* a draft model to count too, named as the model is */
    int report_only;       /* report on the arguments as they are, and choose nothing */

    /* Its apis, rocblas and cuda_archs describe the build. */
    const berth_discovery_options *discovery;
    berth_budget budget;           /* which figure of each GPU to plan on */
    const int64_t *gpu_free_bytes; /* if not NULL, these GPUs replace the machine's */
    int gpu_count;                 /* the length of gpu_free_bytes, which may be 0 */
    int64_t host_free_bytes;       /* replaces the machine's figure */

    int64_t margin_bytes; /* to leave free on each GPU: 1 GiB; negative for none */
    int64_t min_context;  /* how far the context may fall before weights leave the GPUs: 4096 */

    /* The path of the llama-server that will run the plan. It is then started, in a child and
     * without weights, to check the plan's figures. If that fails, the log says why. */
    const char *server;
    int64_t check_timeout_ms;       /* for each start of it: 30 seconds */
    const char *const *environment; /* its NAME=VALUE, then NULL, of which LLAMA_ARG_* count */

    /* In bytes a second, for the estimate of speed. The last serves for any other GPUs. */
    const int64_t *gpu_bandwidths;
    int gpu_bandwidth_count; /* the length of gpu_bandwidths */
    int64_t host_bandwidth;  /* the host's, in bytes a second */
} berth_fit_options;

/* One GPU's or the host's part in a plan. */
typedef struct {
    const char *name;        /* llama.cpp's, such as "CUDA0" or "Host" */
    const char *id;          /* as in berth_device; empty for the host and for given GPUs */
    const char *description; /* the device's own name; empty where `id` is */
    int shares_host_memory;  /* whether it draws on the host's pool */
    int64_t total_bytes;     /* may be BERTH_UNKNOWN */
    int64_t available_bytes; /* the budget that the plan had here */
    int64_t model_bytes;     /* the weights */
    int64_t context_bytes;   /* the cache of keys and values, and recurrent states */
    int64_t compute_bytes;   /* the compute buffers */
    int64_t left_bytes;  /* of available_bytes, margin included; less what others take of a pool */
    int64_t saved_bytes; /* the most that the server saves as it runs; 0 on a GPU */
    int64_t runtime_bytes; /* of left_bytes, the estimate of what the back end itself will take */
    int64_t token_bytes;   /* what one token reads here, at the start of a conversation */
    int64_t bandwidth;     /* in bytes a second; BERTH_UNKNOWN if a typical range was assumed */
    const char *bandwidth_source; /* "given", "published", "measured" or "assumed" */
} berth_fit_usage;

/* An estimate of the tokens that one sequence generates in a second, without speculation. */
typedef struct {
    double low;  /* the lower end of the range */
    double high; /* its upper end */
} berth_fit_speed;

/* Only Berth allocates a plan and its parts, so later releases may add fields to both. Text is
 * printable ASCII. */
typedef struct {
    int fits; /* whether every device keeps its margin */
    /* Those that bear on memory, given or chosen, then NULL. No word needs quoting in a shell. */
    const char *const *arguments;
    const char *const *environment; /* NAME=VALUE, ending with NULL: llama.cpp needs these set */
    const berth_fit_usage *const *gpus; /* the part of each GPU that the plan uses */
    int gpu_count;                      /* the length of `gpus` */
    const berth_fit_usage *host;        /* the host's part */
    const char *limit;                  /* what kept the plan from being larger, or from fitting */
    int64_t shortfall_bytes;            /* 0 if it fits */
    const char *remedy; /* the smallest change found that would fit; empty if it fits */

    /* Those of `arguments` that the given ones lack. They go last, and so override an "auto". */
    const char *const *added_arguments;
    int is_checked; /* the figures are the server's own, and not those of Berth's model */
    int is_open; /* Berth cannot vouch for them, and the arguments leave the server's fitter room */
    int64_t context;                    /* in tokens, even where the arguments are open */
    int gpu_layers;                     /* the layers on GPUs, even where the arguments are open */
    int64_t prompt_cache_bytes;         /* the prompt cache's part of the host's saved_bytes */
    int64_t checkpoint_bytes;           /* the checkpoints' part of them */
    berth_fit_speed speed;              /* at the start of a conversation; 0 for an encoder */
    berth_fit_speed full_context_speed; /* at the end of a conversation */
} berth_fit_plan;

/* `model` is a GGUF file, of which only the header is read, or a name in Ollama's local store.
 * When nothing fits, the result is BERTH_DOES_NOT_FIT and *plan is the nearest miss, which must
 * be freed too; `report_only` succeeds whether it fits or not. After any other failure *plan is
 * NULL. `options` may be NULL.
 *
 * Those other failures are BERTH_BAD_FILE for a missing or damaged model, BERTH_UNSUPPORTED for
 * one that Berth cannot plan, BERTH_BAD_OPTION or BERTH_WRONG_SIZE for a bad argument or option,
 * and BERTH_NO_DEVICE if an argument names a GPU that is not there. */
BERTH_API berth_status berth_fit(const char *model, const berth_fit_options *options,
                                 berth_fit_plan **plan, berth_error *error);

/* Releases the plan and its parts. `plan` may be NULL. */
BERTH_API void berth_fit_plan_free(berth_fit_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
