problem_sources = files(
  'arrays.cpp',
  'decomposition.cpp',
  'discretisation.cpp',
  'electrodes.cpp',
  'fixed_nodes.cpp',
  'floating.cpp',
  'flows.cpp',
  'fluids.cpp',
  'function.cpp',
  'materials.cpp',
  'mesh.cpp',
  'model.cpp',
  'pieces.cpp',
  'results.cpp',
  'sampler.cpp',
  'surfaces.cpp',
  'table_size.cpp',
)

# Its files share most of their templates, so they compile in half the time together.
problem_lib = static_library('halotile_laplace_problem', problem_sources,
  implicit_include_directories: false,
  dependencies: [core_dep, fmt],
  override_options: ['unity=on', 'unity_size=6'])
