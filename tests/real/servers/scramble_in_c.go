package main

// static long scramble(long number) { return number * number % 99991; }
import "C"

func scramble(number int) int {
	return int(C.scramble(C.long(number)))
}
