laplace_sources += files('change.cpp', 'kernel.cpp', 'pair_kernel.cpp', 'schedule.cpp', 'sweeper.cpp', 'tiling.cpp')
