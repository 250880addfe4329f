laplace_sources += files('node_grid.cpp', 'row_exchange.cpp', 'row_table.cpp', 'stencil.cpp')
