/* Spends its time in the C library, and in a function that the library calls, on two threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORD_COUNT = 2000, WORD_SIZE = 24 };

static int compare_words(const void *left, const void *right)
{
    long difference = strtol(left, NULL, 10) - strtol(right, NULL, 10);
    return difference ? (difference > 0) - (difference < 0) : strcmp(left, right);
}

__attribute__((noinline)) static void sort_words(void)
{
    char(*words)[WORD_SIZE] = calloc(WORD_COUNT, WORD_SIZE);
    for (int i = 0; words && i < WORD_COUNT; i++) {
        snprintf(words[i], WORD_SIZE, "%d.%x", i * 7919 % 500, i);
    }
    if (words) {
        qsort(words, WORD_COUNT, WORD_SIZE, compare_words);
    }
    free(words);
}

__attribute__((noinline)) static void *work(void *unused)
{
    while (clock() < CLOCKS_PER_SEC / 2) {
        sort_words();
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0) {
        return 1;
    }
    work(NULL);
    return pthread_join(thread, NULL) != 0;
}
