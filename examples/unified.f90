! Each GPU's unified-memory attributes, with no vendor's toolkit. -1 is unknown.
! With an argument, it reads that file from `berth capture` in place of this machine.
program unified
    use berth_devices
    implicit none
    character(4096), target :: capture
    type(berth_discovery_options) :: options
    type(berth_error) :: error
    type(berth_device) :: gpu
    type(c_ptr) :: machine
    integer :: i

    if (command_argument_count() > 0) then
        call get_command_argument(1, capture)
        capture = trim(capture)//c_null_char
        options%replay = c_loc(capture)
    end if
    if (berth_discover(machine, options, error) /= BERTH_OK) error stop berth_message(error)

    do i = 1, berth_device_count(machine)
        if (berth_read_device(machine, i, gpu, error) /= BERTH_OK) error stop berth_message(error)
        print "('Device ', i0, ' :', a)", i - 1, berth_text(gpu%name)
        associate (u => gpu%unified)
            print "(a, ' : ', i0)", &
                "pageableMemoryAccess", u%pageableMemoryAccess, &
                "hostNativeAtomicSupported", u%hostNativeAtomicSupported, &
                "pageableMemoryAccessUsesHostPageTables", &
                u%pageableMemoryAccessUsesHostPageTables, &
                "directManagedMemAccessFromHost", u%directManagedMemAccessFromHost, &
                "concurrentManagedAccess", u%concurrentManagedAccess, &
                "managedMemory", u%managedMemory
        end associate
    end do
    call berth_machine_free(machine)
end program
