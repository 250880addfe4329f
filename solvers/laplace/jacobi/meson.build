laplace_sources += files('iterate.cpp', 'jacobi.cpp', 'stopping.cpp')
