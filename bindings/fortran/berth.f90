! Berth for Fortran 2018. Compile this file with your program, since a .mod suits one compiler only.
!
! The module berth_devices needs only libberth; the solver is in berth_sparse.f90. The types and
! calls are those of the C headers, except that every index and device number starts at 1, `size`
! is set for you, and what may be NULL in C is optional.
module berth_base
    use, intrinsic :: iso_c_binding
    implicit none

    enum, bind(c)
        enumerator :: BERTH_OK, BERTH_NULL_POINTER, BERTH_BAD_INDEX, BERTH_NOT_FINITE, &
            BERTH_WRONG_SIZE, BERTH_BAD_OPTION, BERTH_NOT_SYMMETRIC, BERTH_BAD_FILE, &
            BERTH_OUT_OF_ORDER, BERTH_OUT_OF_MEMORY, BERTH_FAILED_PIVOT, BERTH_SINGULAR, &
            BERTH_INACCURATE, BERTH_DOES_NOT_FIT, BERTH_NO_DEVICE, BERTH_DEVICE_FAILED, &
            BERTH_MISSING_LIBRARY, BERTH_SYSTEM_ERROR, BERTH_UNSUPPORTED, BERTH_CANCELLED, &
            BERTH_NOT_CONVERGED
    end enum

    type, bind(c) :: berth_error
        integer(c_int) :: status = BERTH_OK
        character(kind=c_char) :: message(508) = c_null_char
    end type

    interface
        type(c_ptr) function berth_version() bind(c)
            import
        end function

        type(c_ptr) function berth_status_name(status) bind(c)
            import
            integer(c_int), value :: status
        end function
    end interface

contains

    ! The text that a field or a result of type c_ptr points to.
    function berth_text(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        interface
            integer(c_size_t) function strlen(text) bind(c)
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(address, letters, [strlen(address)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end function

    function berth_message(error) result(text)
        type(berth_error), intent(in), target :: error
        character(:), allocatable :: text
        text = berth_text(c_loc(error%message))
    end function
end module

module berth_devices
    use berth_base
    implicit none

    integer, parameter :: BERTH_UNKNOWN = -1
    enum, bind(c)
        enumerator :: BERTH_UNCHECKED, BERTH_USABLE, BERTH_UNUSABLE, BERTH_BUSY, BERTH_HIDDEN
    end enum
    enum, bind(c)
        enumerator :: BERTH_OTHER_VENDOR, BERTH_NVIDIA, BERTH_AMD, BERTH_INTEL
    end enum
    enum, bind(c)
        enumerator :: BERTH_CUDA = 1, BERTH_HIP, BERTH_LEVEL_ZERO, BERTH_OPENCL, BERTH_VULKAN, &
            BERTH_NVML
    end enum
    enum, bind(c)
        enumerator :: BERTH_UNIFIED_UNKNOWN, BERTH_UNIFIED_NONE, BERTH_UNIFIED_LIMITED, &
            BERTH_UNIFIED_MANAGED, BERTH_UNIFIED_SOFTWARE, BERTH_UNIFIED_HARDWARE
    end enum
    enum, bind(c)
        enumerator :: BERTH_SEVERITY_ADVICE, BERTH_SEVERITY_ERROR
    end enum

    ! Text options are c_loc of a string that ends in c_null_char.
    type, bind(c) :: berth_discovery_options
        integer(c_size_t) :: size = 0
        integer(c_int) :: quick = 0, holds_context = 0
        real(c_double) :: timeout_seconds = 0
        type(c_ptr) :: memory_source = c_null_ptr, apis = c_null_ptr, rocblas = c_null_ptr, &
            cuda_archs = c_null_ptr, root = c_null_ptr, replay = c_null_ptr, probe = c_null_ptr
    end type

    ! `index` is the API's own, from 0.
    type, bind(c) :: berth_view
        integer(c_int) :: index, status, fp64
    end type

    type, bind(c) :: berth_figure
        integer(c_int64_t) :: bytes
        type(c_ptr) :: source, limited_by
    end type

    type, bind(c) :: berth_memory
        type(berth_figure) :: capacity, driver_free, available, managed, reachable, vulkan_budget
        type(c_ptr) :: pool
    end type

    type, bind(c) :: berth_unified
        integer(c_int) :: level, managedMemory, concurrentManagedAccess, pageableMemoryAccess, &
            pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost, &
            hostNativeAtomicSupported
    end type

    type, bind(c) :: berth_problem
        type(c_ptr) :: code
        integer(c_int) :: severity
        type(c_ptr) :: reason, remedy
    end type

    type, bind(c) :: berth_device
        integer(c_size_t) :: size
        type(c_ptr) :: id, pci, uuid, arch, name
        integer(c_int) :: vendor, integrated, status, eligible
        type(berth_view) :: apis(8)
        type(berth_memory) :: memory
        type(berth_unified) :: unified
        type(c_ptr) :: problems ! to problem_count of berth_problem
        integer(c_int) :: problem_count
    end type

    type, bind(c) :: berth_host
        integer(c_size_t) :: size
        integer(c_int64_t) :: total_bytes, available_bytes
        type(c_ptr) :: limited_by
        integer(c_int64_t) :: cgroup_limit_bytes, huge_pages_free_bytes, swap_free_bytes
        type(c_ptr) :: problems
        integer(c_int) :: problem_count
    end type

    interface
        integer(c_int) function berth_device_count(machine) bind(c)
            import
            type(c_ptr), value :: machine
        end function

        integer(c_int) function berth_refresh(machine, error) bind(c)
            import
            type(c_ptr), value :: machine
            type(berth_error), optional :: error
        end function

        type(c_ptr) function berth_verdict_name(verdict) bind(c)
            import
            integer(c_int), value :: verdict
        end function

        subroutine berth_machine_free(machine) bind(c)
            import
            type(c_ptr), value :: machine
        end subroutine
    end interface

contains

    integer(c_int) function berth_discover(machine, options, error)
        type(c_ptr), intent(out) :: machine
        type(berth_discovery_options), intent(in), optional :: options
        type(berth_error), optional :: error
        type(berth_discovery_options) :: sized
        interface
            integer(c_int) function c_discover(options, machine, error) &
                bind(c, name="berth_discover")
                import
                type(berth_discovery_options), intent(in) :: options
                type(c_ptr), intent(out) :: machine
                type(berth_error), optional :: error
            end function
        end interface
        if (present(options)) sized = options
        sized%size = c_sizeof(sized)
        berth_discover = c_discover(sized, machine, error)
    end function

    integer(c_int) function berth_read_device(machine, number, device, error)
        type(c_ptr), intent(in) :: machine
        integer, intent(in) :: number
        type(berth_device), intent(out) :: device
        type(berth_error), optional :: error
        interface
            integer(c_int) function c_read_device(machine, index, device, error) &
                bind(c, name="berth_read_device")
                import
                type(c_ptr), value :: machine
                integer(c_int), value :: index
                type(berth_device) :: device
                type(berth_error), optional :: error
            end function
        end interface
        device%size = c_sizeof(device)
        berth_read_device = c_read_device(machine, int(number - 1, c_int), device, error)
    end function

    integer(c_int) function berth_read_host(machine, host, error)
        type(c_ptr), intent(in) :: machine
        type(berth_host), intent(out) :: host
        type(berth_error), optional :: error
        interface
            integer(c_int) function c_read_host(machine, host, error) &
                bind(c, name="berth_read_host")
                import
                type(c_ptr), value :: machine
                type(berth_host) :: host
                type(berth_error), optional :: error
            end function
        end interface
        host%size = c_sizeof(host)
        berth_read_host = c_read_host(machine, host, error)
    end function

    integer(c_int) function berth_write_capture(machine, path, error)
        type(c_ptr), intent(in) :: machine
        character(*), intent(in) :: path
        type(berth_error), optional :: error
        interface
            integer(c_int) function c_write_capture(machine, path, error) &
                bind(c, name="berth_write_capture")
                import
                type(c_ptr), value :: machine
                character(kind=c_char), intent(in) :: path(*)
                type(berth_error), optional :: error
            end function
        end interface
        berth_write_capture = c_write_capture(machine, trim(path)//c_null_char, error)
    end function
end module
