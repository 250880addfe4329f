laplace_sources = files('plan.cpp', 'solver.cpp')
foreach folder : ['operator', 'sweep', 'jacobi', 'multigrid', 'problem']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

laplace_lib = static_library('halotile_laplace', laplace_sources,
  implicit_include_directories: false,
  dependencies: [core_dep, fmt])
laplace_dep = declare_dependency(link_with: laplace_lib, dependencies: core_dep)
