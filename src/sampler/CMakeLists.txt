prof_add_signal_safe_part(sampler-safe capture.c context_snapshot.c handler.c pause.c
                          script_snapshot.c weigher.c)
prof_add_part(sampler context.c script_stack.c signal_setup.c slot.c timers.c)
