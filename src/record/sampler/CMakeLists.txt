prof_add_signal_safe_part(sampler-safe capture.c cold_state.c context_snapshot.c handler.c
                          goroutine.c overflow_guard.c pause.c python_chain.c
                          python_code.c python_stack.c script_snapshot.c state.c weigher.c)
prof_add_part(sampler python_layout.c python_runtime.c
              context.c kernel_timers.c script_stack.c signal_setup.c slot.c
              span_series.c span_store.c span_timing.c timers.c)
target_sources(prof-part-sampler PRIVATE heap_sampler.c heap_table.c)

# Where gcc can bound a length it copies with `rep movs`, which is slow to start on short names.
set_source_files_properties(context.c context_snapshot.c PROPERTIES COMPILE_OPTIONS -fno-builtin-memcpy)
