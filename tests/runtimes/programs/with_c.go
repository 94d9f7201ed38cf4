// Spends a quarter of a second in each of C, Go, and Go that C has called.
package main

/*
#include <time.h>

void calledBack(void);

__attribute__((noinline)) static void hot_in_c(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
		for (volatile int i = 0; i < 1000000; i++) {}
}

static void call_back(void) { calledBack(); }
*/
import "C"

var sum int

//go:noinline
func hotInGo() {
	for end := C.clock() + C.CLOCKS_PER_SEC/4; C.clock() < end; {
		for i := 0; i < 1000000; i++ {
			sum += i * i % 7
		}
	}
}

//export calledBack
func calledBack() { hotInGo() }

//go:noinline
func useC() { C.hot_in_c() }

func main() {
	useC()
	hotInGo()
	C.call_back()
}
