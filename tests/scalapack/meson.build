# Where Debian's scalapack-mpi-test puts them. They suit only Debian's own ScaLAPACK.
pblas_tester = find_program('dpb3tst', required: false,
  dirs: '/usr/lib' / host_machine.cpu_family() + '-linux-gnu/scalapack/openmpi-tests/PBLAS')

if pblas_tester.found() and scalapack_dep.name() == 'scalapack-openmpi'
  test('ScaLAPACK testers', python, args: pytest_args + [meson.current_source_dir()],
    env: test_env + {
      'HALOTILE_SCALAPACK': scalapack_lib.full_path(),
      'PBLAS_TESTERS': fs.parent(pblas_tester.full_path()),
      'OMPI_MCA_orte_tmpdir_base': sessions / 'scalapack',
    },
    depends: scalapack_lib, suite: 'scalapack', timeout: 600)
endif
