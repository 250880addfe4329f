! On 2 x 2 ranks, factorises a matrix whose L holds halves and whose U holds ones, and prints the summed error.
! It calls PDGEMM only through ScaLAPACK's own routine.
program lu
  implicit none
  integer, parameter :: n = 40, block = 4
  integer :: grid, rows, columns, row, column, i, j, info, descriptor(9), pivots(n)
  double precision :: a(n / 2, n / 2), factors(n / 2, n / 2), error

  call blacs_get(-1, 0, grid)
  call blacs_gridinit(grid, 'Row', 2, 2)
  call blacs_gridinfo(grid, rows, columns, row, column)
  call descinit(descriptor, n, n, block, block, 0, 0, grid, n / 2, info)
  do j = 1, n
    do i = 1, n
      call pdelset(a, i, j, descriptor, merge(j, i + 1, i > j) / 2d0)
      call pdelset(factors, i, j, descriptor, merge(0.5d0, 1d0, i > j))
    end do
  end do
  call pdgetrf(n, n, a, 1, 1, descriptor, pivots, info)
  error = sum(abs(a - factors))
  call dgsum2d(grid, 'All', ' ', 1, 1, error, 1, 0, 0)
  if (row == 0 .and. column == 0) print *, error
  call blacs_exit(0)
end program
