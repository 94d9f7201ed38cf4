// Spends its time in a member of a template.
#include <ctime>

namespace shapes
{
template <int sides> struct polygon {
    __attribute__((noinline)) static void measure()
    {
        while (std::clock() < CLOCKS_PER_SEC / 5) {
            for (volatile int i = 0; i < 1000000; i = i + 1) {
            }
        }
    }
};
} // namespace shapes

int main()
{
    shapes::polygon<4>::measure();
}
