laplace_sources += files(
  'block.cpp',
  'coarsen_graph.cpp',
  'coarsen_lattice.cpp',
  'coarsening.cpp',
  'conjugate_gradients.cpp',
  'graph.cpp',
  'graph_level.cpp',
  'hierarchy.cpp',
  'lattice.cpp',
  'lattice_level.cpp',
  'multigrid.cpp',
)
