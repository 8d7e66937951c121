! A user's program, with the calls that the manual's own leaves out.
program client
    use berth_devices
    use berth_sparse
    implicit none
    type(berth_error) :: error
    type(c_ptr) :: solver

    call list_devices
    call fit_a_line
    call iterate
    call keep_an_ordering
    call use_a_factor
    call give_too_few_values

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status
        if (status /= BERTH_OK) error stop berth_message(error)
    end subroutine

    subroutine expect(found, wanted)
        real(c_double), intent(in) :: found(:)
        integer, intent(in) :: wanted(:)
        if (.not. all(abs(found - real(wanted, c_double)) < 1d-7)) error stop "a wrong answer"
    end subroutine

    subroutine list_devices
        type(c_ptr) :: machine
        type(berth_device) :: gpu
        type(berth_host) :: host
        call check(berth_discover(machine, error=error))
        call check(berth_refresh(machine, error))
        call check(berth_read_device(machine, 1, gpu, error))
        print "(3a)", berth_text(gpu%name), " is ", berth_text(berth_verdict_name(gpu%status))
        call check(berth_read_host(machine, host, error))
        if (host%total_bytes <= 0) error stop "no memory"
        if (berth_text(berth_version()) == "") error stop "no version"
        call check(berth_write_capture(machine, "capture.json  ", error))
        call berth_machine_free(machine)
    end subroutine

    subroutine fit_a_line
        real(c_double) :: values(6) = [1, 1, 1, 2, 1, 3], b(3) = [4, 3, 8], x(2) = 0
        call check(berth_analyse(3, 2, BERTH_CSR, BERTH_GENERAL, BERTH_BOTH, [1, 3, 5, 7], &
                                 [1, 2, 1, 2, 1, 2], solver, values, error=error))
        call check(berth_factor(solver, values, error))
        call check(berth_solve_with(solver, berth_solve_options(), b, x, error=error))
        call expect(x, [1, 2])
        call berth_solver_free(solver)
    end subroutine

    subroutine iterate
        real(c_double) :: values(3) = [4, 2, 10], b(2) = [8, 22], x(2) = [1, 2], factor(3)
        type(berth_statistics) :: statistics
        call check(berth_analyse(2, 2, BERTH_CSC, BERTH_SYMMETRIC, BERTH_LOWER, [1, 3, 4], &
                                 [1, 2, 2], solver, options=berth_options(method=BERTH_METHOD_CG)))
        call check(berth_factor(solver, values, error))
        call check(berth_read_incomplete_factor(solver, factor, error=error))
        call expect(factor, [2, 1, 3])
        call check(berth_solve_with(solver, berth_solve_options(warm_start=1), b, x, error=error))
        call check(berth_read_statistics(solver, statistics, error))
        if (statistics%iterations /= 0) error stop "the guess was ignored"
        call berth_solver_free(solver)
    end subroutine

    subroutine keep_an_ordering
        character(:), allocatable, target :: path
        integer :: first(2), again(2)
        real(c_double) :: x(2, 2) = reshape([2, 8, 6, 16], [2, 2])
        call check(berth_analyse(2, 2, BERTH_TRIPLETS, BERTH_SYMMETRIC, BERTH_LOWER, [1, 2], &
                                 [1, 2], solver, error=error))
        call check(berth_read_permutation(solver, first, error))
        call check(berth_save_ordering(solver, "order", error))
        call berth_solver_free(solver)

        path = "order"//c_null_char
        call check(berth_analyse(2, 2, BERTH_TRIPLETS, BERTH_SYMMETRIC, BERTH_LOWER, [1, 2], &
                                 [1, 2], solver, options=berth_options(ordering_file=c_loc(path))))
        call check(berth_read_permutation(solver, again, error))
        if (any(first /= again) .or. sum(first) /= 3) error stop "a wrong permutation"
        call check(berth_factor(solver, [1d0, 1d0], error))
        call check(berth_refactor_diagonal(solver, [2d0, 4d0], error))
        call check(berth_solve(solver, x, 2, error))
        call expect([x], [1, 2, 3, 4])
        call berth_solver_free(solver)

        call check(berth_analyse(2, 2, BERTH_TRIPLETS, BERTH_SYMMETRIC, BERTH_LOWER, [1, 2], &
                                 [1, 2], solver, &
                                 options=berth_options(method=BERTH_METHOD_LEAST_SQUARES)))
        call check(berth_set_damping(solver, [1d0, 0d0], 2_c_int64_t, error))
        call check(berth_factor(solver, [1d0, 1d0], error))
        x(1, :) = 2 * x(1, :)
        call check(berth_solve(solver, x, 2, error))
        call expect([x], [1, 2, 3, 4])
        call berth_solver_free(solver)
    end subroutine

    subroutine use_a_factor
        real(c_double) :: values(3) = [4, 2, 10], b(2) = [8, 22], x(2), inverse(3), s(1)
        real(c_double), target :: kept(1)
        integer, target :: keep(1) = [2]
        type(berth_determinant) :: determinant(1)
        call check(berth_analyse(2, 2, BERTH_CSC, BERTH_SYMMETRIC, BERTH_LOWER, [1, 3, 4], &
                                 [1, 2, 2], solver, &
                                 options=berth_options(ordering=BERTH_ORDER_NATURAL)))
        call check(berth_factor(solver, values, error))
        call check(berth_log_determinant(solver, determinant, error))
        call expect([real(determinant%sign) * exp(determinant%logarithm)], [36])
        call check(berth_selected_inverse(solver, inverse, error=error))
        call expect(36 * inverse, [10, -2, 4])
        call check(berth_solve_with(solver, berth_solve_options(part=BERTH_SOLVE_HALF), b, x))
        call expect(x, [4, 6])
        call berth_solver_free(solver)

        call check(berth_analyse(2, 2, BERTH_CSC, BERTH_SYMMETRIC, BERTH_LOWER, [1, 3, 4], &
                                 [1, 2, 2], solver, &
                                 options=berth_options(keep=c_loc(keep), keep_count=1)))
        call check(berth_factor(solver, values, error))
        call check(berth_schur_complement(solver, s, error))
        call check(berth_solve_with(solver, berth_solve_options(part=BERTH_SOLVE_CONDENSE), b, kept))
        kept = kept / s
        call check(berth_solve_with(solver, &
                   berth_solve_options(part=BERTH_SOLVE_EXPAND, kept_x=c_loc(kept)), b, x))
        call expect([s, x], [9, 1, 2])
        call berth_solver_free(solver)
    end subroutine

    subroutine give_too_few_values
        integer(c_int) :: status
        status = berth_analyse(2, 2, BERTH_CSC, BERTH_GENERAL, BERTH_BOTH, [1, 2, 3], [1, 2], &
                               solver, [1d0], error=error)
        if (index(berth_message(error), "sizes") == 0) error stop "no message"
        print "(a)", berth_text(berth_status_name(status))
    end subroutine
end program
