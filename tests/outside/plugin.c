/* Built once for each HOT, the name of a function that it does not export. */
__attribute__((noinline)) static void HOT(long spins)
{
    for (volatile long i = 0; i < spins; i++) {
    }
}

void plugin_entry(long spins)
{
    HOT(spins);
}
