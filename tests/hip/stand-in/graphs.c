/* Graphs of kernels. Of the nodes that may run, the one added last goes first, so that a missing
 * edge spoils the result. */
#include "runtime.h"

#include <stdlib.h>

typedef struct hipGraphNode {
    struct hipGraphNode *earlier;
    command work;
    bool has_run;
    size_t count;
    hipGraphNode_t before[];
} node;

typedef struct ihipGraph {
    node *latest;
    int holders;
} graph;

hipError_t hipGraphCreate(hipGraph_t *made, unsigned flags) {
    hipError_t result = CALL(flags ? hipErrorInvalidValue : hipSuccess);
    if (!result && (*made = calloc(1, sizeof(graph)))) {
        (*made)->holders = 1;
        ledger.live_objects++;
    }
    return result;
}

static hipError_t add(hipGraphNode_t *made, graph *to, const hipGraphNode_t *before, size_t count,
                      const hipKernelNodeParams *kernel) {
    node *added = calloc(1, sizeof *added + count * sizeof(hipGraphNode_t));
    if (!added) {
        return hipErrorOutOfMemory;
    }
    const dim3 grid = kernel->gridDim;
    added->work.launch =
        (kernel_launch){kernel->func, {grid.x, grid.y, grid.z}, .threads = kernel->blockDim.x};
    for (; added->count < count; added->count++) {
        added->before[added->count] = before[added->count];
    }
    added->earlier = to->latest;
    *made = to->latest = added;
    return prepare(&added->work, kernel->kernelParams);
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t *made, hipGraph_t to, const hipGraphNode_t *before,
                                 size_t count, const hipKernelNodeParams *kernel) {
    return CALL(add(made, to, before, count, kernel));
}

hipError_t hipGraphInstantiate(hipGraphExec_t *made, hipGraph_t from, hipGraphNode_t *faulty,
                               char *log, size_t bytes) {
    (void)faulty, (void)log, (void)bytes;
    return CALL((*made = (hipGraphExec_t)from, from->holders++, hipSuccess));
}

static hipError_t run(node *wanted, hipStream_t stream) {
    hipError_t result = hipSuccess;
    if (wanted->has_run) {
        return result;
    }
    for (size_t i = wanted->count; i-- > 0 && !result;) {
        result = run(wanted->before[i], stream);
    }
    wanted->has_run = true;
    return result ?: enqueue(&wanted->work, stream);
}

static hipError_t run_all(graph *whole, hipStream_t stream) {
    hipError_t result = hipSuccess;
    for (node *each = whole->latest; each; each = each->earlier) {
        each->has_run = false;
    }
    for (node *each = whole->latest; each && !result; each = each->earlier) {
        result = run(each, stream);
    }
    ledger.graph_launches++;
    return result;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return CALL(refuse_in_capture() ?: run_all((graph *)executable, stream));
}

static graph *captured;
static bool is_spoilt;

bool joins_capture(const command *work) {
    node *added = captured ? calloc(1, sizeof *added + sizeof(hipGraphNode_t)) : NULL;
    if (added) {
        *added = (node){captured->latest, *work, .count = captured->latest != NULL};
        added->before[0] = captured->latest;
        captured->latest = added;
    }
    return added;
}

hipError_t refuse_in_capture(void) {
    is_spoilt |= captured != NULL;
    return captured ? hipErrorStreamCaptureUnsupported : hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    (void)mode;
    is_spoilt = false;
    return stream ? hipGraphCreate(&captured, 0) : hipErrorStreamCaptureUnsupported;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) {
    *status = stream && captured ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return CALL(hipSuccess);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *made) {
    (void)stream;
    *made = captured;
    captured = NULL;
    return is_spoilt ? hipErrorStreamCaptureInvalidated : hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t whole) {
    if (--whole->holders > 0) {
        return hipSuccess;
    }
    for (node *earlier; whole->latest; whole->latest = earlier) {
        earlier = whole->latest->earlier;
        free(whole->latest);
    }
    free(whole);
    ledger.live_objects--;
    return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
    return hipGraphDestroy((graph *)executable);
}
