// What hiprtc gives a kernel's source, for the host's compiler.
#include "machine.h"

static const work_item *current_item;

// Windows' linkers sort a section's parts by what follows the dollar.
#ifdef _WIN32
#define SHARED_SECTION "shared$m"
static char __start_shared[1] __attribute__((section("shared$a"), aligned(64)));
static char __stop_shared[1] __attribute__((section("shared$z")));
#else
#define SHARED_SECTION "shared"
extern "C" char __start_shared[], __stop_shared[];
#endif

#define __HIP__ 1
#define __device__
#define __shared__ static __attribute__((section(SHARED_SECTION)))
#define __builtin_amdgcn_workitem_id_x() (current_item->thread)
#define __builtin_amdgcn_workgroup_id_x() (current_item->group[0])
#define __builtin_amdgcn_workgroup_id_y() (current_item->group[1])
#define __builtin_amdgcn_workgroup_id_z() (current_item->group[2])
#define __builtin_amdgcn_workgroup_size_x() (current_item->threads)
#define __builtin_amdgcn_grid_size_x() (current_item->groups * current_item->threads)
#define __builtin_amdgcn_wavefrontsize() (current_item->wave_size)
#define __builtin_amdgcn_fence(order, scope) ((void)0)
#define __builtin_amdgcn_s_barrier() current_item->barrier()

// The first hidden argument is the grid's offset in code object 4, and its groups from 5 on.
#if __clang_major__ < 18
static const long long grid_offset = 0;
#define __builtin_amdgcn_implicitarg_ptr() (&grid_offset)
#else
#define __builtin_amdgcn_implicitarg_ptr() (&current_item->groups)
#endif

__shared__ char never_empty __attribute__((used));

template <class T> constexpr bool is_array = false;
template <class T> constexpr bool is_array<T *> = true;

template <auto kernel> struct signature;
template <class... Types, void (*kernel)(Types...)> struct signature<kernel> {
    struct call {
        call(Types... values) {
            kernel(values...);
        }
    };
    // Braces evaluate the arguments in order.
    static void run(void **arguments) {
        call{*static_cast<Types *>(*arguments++)...};
    }

    static kernel_entry entry(unsigned threads) {
        return {run,
                &current_item,
                __start_shared,
                __stop_shared,
                threads,
                sizeof...(Types),
                {{sizeof(Types), is_array<Types>}...}};
    }
};
