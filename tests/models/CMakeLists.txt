prof_add_test(models_test.c LABELS tools)
