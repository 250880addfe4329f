# Run one as: fuzz_job -max_total_time=600 SCRATCH_FOLDER configs
executable('fuzz_job', 'job_fuzzer.cpp', dependencies: [fuzz_dep, job_dep])
executable('fuzz_expression', 'expression_fuzzer.cpp', dependencies: [fuzz_dep, job_dep])
