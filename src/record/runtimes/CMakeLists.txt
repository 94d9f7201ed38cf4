prof_add_part(runtimes
  blocked_script.c
  code_index.c
  generated_code.c
  interleave.c
  jit_ranges.c
  perf_map.c
  script_functions.c)
