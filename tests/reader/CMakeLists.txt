prof_add_test(recordings_test.c LINK test-logs)
