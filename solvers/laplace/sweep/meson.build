laplace_sources += files('kernel.cpp', 'pair_kernel.cpp', 'schedule.cpp', 'sweeper.cpp', 'tiling.cpp')
