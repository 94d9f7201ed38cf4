prof_add_part(runtimes
  code_index.c
  generated_code.c
  generated_step.c
  interleave.c
  jit_ranges.c
  perf_map.c
  script_functions.c)
