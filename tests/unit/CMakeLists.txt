prof_add_test(format_test.c LINK prof-part-format)
