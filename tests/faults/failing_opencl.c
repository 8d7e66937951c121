#include "faults/failing_opencl.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

opencl_faults faults;

/* Which of the real programs it stands for is known only once it is built. */
struct _cl_program { /* NOLINT(bugprone-reserved-identifier): OpenCL's name */
    cl_context context;
    const char *source;
    cl_program built;
};

static void *find_real(const char *name) {
    static void *library;
    library = library ? library : dlopen(REAL_OPENCL, RTLD_NOW | RTLD_LOCAL);
    return dlsym(library, name);
}

#define REAL(name) ((__typeof__(name) *)find_real(#name))

/* Alternates between the two kinds of failure that the solver tells apart. */
static cl_int fault(void) {
    faults.calls++;
    bool fails = faults.failing_call > 0 && (faults.is_lost ? faults.calls >= faults.failing_call
                                                            : faults.calls == faults.failing_call);
    return !fails ? CL_SUCCESS : faults.is_lost ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
}

static void *made(void *object) {
    faults.live_objects += object != NULL;
    return object;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters and of arguments */
#define FAILING(name, parameters, arguments)       \
    cl_int name parameters {                       \
        cl_int code = fault();                     \
        return code ? code : REAL(name) arguments; \
    }
#define CREATING(type, name, parameters, arguments)                   \
    type name parameters {                                            \
        return (*code = fault()) ? NULL : made(REAL(name) arguments); \
    }
#define RELEASING(name, type)      \
    cl_int name(type object) {     \
        faults.live_objects--;     \
        return REAL(name)(object); \
    }
#define RETAINING(name, type)                          \
    cl_int name(type object) {                         \
        cl_int code = fault();                         \
        return code ? code : REAL(name)(made(object)); \
    }
#define ASKING(name, type)                                                      \
    FAILING(name, (type of, cl_uint what, size_t size, void *to, size_t *used), \
            (of, what, size, to, used))
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
ASKING(clGetContextInfo, cl_context)
ASKING(clGetCommandQueueInfo, cl_command_queue)
ASKING(clGetMemObjectInfo, cl_mem)
ASKING(clGetEventInfo, cl_event)
RETAINING(clRetainContext, cl_context)
RETAINING(clRetainCommandQueue, cl_command_queue)
RELEASING(clReleaseContext, cl_context)
RELEASING(clReleaseCommandQueue, cl_command_queue)
RELEASING(clReleaseMemObject, cl_mem)
RELEASING(clReleaseKernel, cl_kernel)
RELEASING(clReleaseEvent, cl_event)
FAILING(clFlush, (cl_command_queue queue), (queue))
FAILING(clWaitForEvents, (cl_uint count, const cl_event *events), (count, events))
FAILING(clFinish, (cl_command_queue queue), (queue))
FAILING(clGetPlatformIDs, (cl_uint room, cl_platform_id *to, cl_uint *count), (room, to, count))
FAILING(clGetDeviceIDs,
        (cl_platform_id of, cl_device_type type, cl_uint room, cl_device_id *to, cl_uint *count),
        (of, type, room, to, count))
FAILING(clGetProgramBuildInfo,
        (cl_program of, cl_device_id device, cl_uint what, size_t size, void *to, size_t *used),
        (of->built, device, what, size, to, used))
FAILING(clSetKernelArg, (cl_kernel kernel, cl_uint at, size_t size, const void *value),
        (kernel, at, size, value))
FAILING(clEnqueueWriteBuffer,
        (cl_command_queue queue, cl_mem to, cl_bool blocks, size_t at, size_t size,
         const void *from, cl_uint waits, const cl_event *events, cl_event *event),
        (queue, to, blocks, at, size, from, waits, events, event))
FAILING(clEnqueueNDRangeKernel,
        (cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *at,
         const size_t *total, const size_t *group, cl_uint waits, const cl_event *events,
         cl_event *event),
        (queue, kernel, axes, at, total, group, waits, events, event))
CREATING(cl_command_queue, clCreateCommandQueue,
         (cl_context in, cl_device_id device, cl_command_queue_properties flags, cl_int *code),
         (in, device, flags, code))
CREATING(cl_mem, clCreateBuffer,
         (cl_context in, cl_mem_flags flags, size_t size, void *host, cl_int *code),
         (in, flags, size, host, code))
CREATING(cl_kernel, clCreateKernel, (cl_program in, const char *name, cl_int *code),
         (in->built, name, code))
/* clang-format on */

/* It has no binaries, which PoCL takes minutes to make. */
cl_int clGetProgramInfo(cl_program of, cl_uint what, size_t size, void *to, size_t *used) {
    (void)of, (void)what, (void)size, (void)to, (void)used;
    return CL_INVALID_VALUE;
}

cl_program clCreateProgramWithBinary(cl_context in, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *verdicts, cl_int *code) {
    (void)in, (void)count, (void)devices, (void)sizes, (void)binaries, (void)verdicts;
    *code = CL_INVALID_BINARY;
    return NULL;
}

/* It has passed by the first poll, so that every run makes the same calls. */
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event *events,
                                   cl_event *event) {
    cl_int code = fault();
    code = code ? code : REAL(clEnqueueMarkerWithWaitList)(queue, waits, events, event);
    faults.live_objects += !code;
    REAL(clFinish)(queue);
    return code;
}

/* A device that seemed to have no doubles would need programs other than the shared ones below. */
cl_int clGetDeviceInfo(cl_device_id of, cl_uint what, size_t size, void *to, size_t *used) {
    cl_int code = what == CL_DEVICE_DOUBLE_FP_CONFIG ? CL_SUCCESS : fault();
    code = code ? code : REAL(clGetDeviceInfo)(of, what, size, to, used);
    if (!code && to && what == CL_DEVICE_TYPE && faults.poses_as_gpu) {
        *(cl_device_type *)to = CL_DEVICE_TYPE_GPU;
    }
    return code;
}

/* A failed read leaves rubbish, as one that stops half way would. */
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool blocks, size_t at,
                           size_t size, void *to, cl_uint waits, const cl_event *events,
                           cl_event *event) {
    cl_int code = fault();
    if (code) {
        memset(to, 0xff, size);
        return code;
    }
    code = REAL(clEnqueueReadBuffer)(queue, from, blocks, at, size, to, waits, events, event);
    if (faults.miscomputes && size > 1024) {
        *(double *)to += 1e-6;
    }
    return code;
}

/* One context and its compiled programs serve every run, which would otherwise take hours. */
cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *code) {
    static cl_context context;
    if ((*code = fault())) {
        return NULL;
    }
    if (!context) {
        context = REAL(clCreateContext)(properties, count, devices, notify, data, code);
    }
    REAL(clRetainContext)(context);
    return made(context);
}

cl_program clCreateProgramWithSource(cl_context in, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code) {
    (void)count, (void)lengths;
    cl_program program = (*code = fault()) ? NULL : malloc(sizeof *program);
    if (program) {
        *program = (struct _cl_program){in, texts[0], NULL};
    }
    return made(program);
}

cl_int clReleaseProgram(cl_program program) {
    faults.live_objects--;
    free(program);
    return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data) {
    enum { MOST_BUILDS = 64 };
    static struct {
        const char *source;
        char *options;
        cl_program program;
        cl_int code;
    } builds[MOST_BUILDS];
    int i = 0;
    while (builds[i].source &&
           (builds[i].source != program->source || strcmp(builds[i].options, options) != 0)) {
        if (++i == MOST_BUILDS) {
            abort();
        }
    }
    if (!builds[i].source) {
        builds[i].source = program->source;
        builds[i].options = strdup(options);
        builds[i].program =
            REAL(clCreateProgramWithSource)(program->context, 1, &program->source, NULL, NULL);
        builds[i].code =
            REAL(clBuildProgram)(builds[i].program, count, devices, options, notify, data);
    }
    program->built = builds[i].program;
    return fault() ? CL_BUILD_PROGRAM_FAILURE : builds[i].code;
}
