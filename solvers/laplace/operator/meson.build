laplace_sources += files('apply.cpp', 'node_grid.cpp', 'residual.cpp', 'row_exchange.cpp', 'row_table.cpp', 'stencil.cpp')
