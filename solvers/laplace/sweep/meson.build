laplace_sources += files('kernel.cpp', 'schedule.cpp', 'sweeper.cpp', 'tiling.cpp')
