laplace_sources = files('plan.cpp', 'solver.cpp')
subdir('operator')
subdir('sweep')
subdir('jacobi')
subdir('multigrid')
subdir('problem')

laplace_lib = static_library('halotile_laplace', laplace_sources,
  objects: problem_lib.extract_all_objects(recursive: false),
  implicit_include_directories: false,
  dependencies: [core_dep, fmt])
laplace_dep = declare_dependency(link_with: laplace_lib, dependencies: core_dep)
