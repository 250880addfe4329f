# Run one as: fuzz_job -max_total_time=600 SCRATCH_FOLDER configs
executable('fuzz_job', 'job_fuzzer.cpp', dependencies: [fuzz_dep, job_dep])
executable('fuzz_expression', 'expression_fuzzer.cpp', dependencies: [fuzz_dep, job_dep])

# Run one as: fuzz_npy -max_total_time=600 -dict=tests/fuzz/arrays.dict SCRATCH_FOLDER
# Put some small valid files in the folder first: from nothing, it takes minutes to get past a header.
executable('fuzz_npy', 'npy_fuzzer.cpp', dependencies: [fuzz_dep, arrays_dep])
executable('fuzz_matrix_market', 'matrix_market_fuzzer.cpp', dependencies: [fuzz_dep, arrays_dep])
