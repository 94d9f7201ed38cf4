prof_add_test(format_test.c LINK prof-part-format)
prof_add_test(base_test.c LINK prof-part-base prof-part-units)
