// Keeps Go's runtime on its system stacks, with the garbage collector and the clock.
package main

import "time"

type tree struct{ left, right *tree }

var kept *tree

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func readClock() {
	for i := 0; i < 100000; i++ {
		time.Now()
	}
}

func main() {
	for i := 0; i < 20; i++ {
		kept = grow(18)
		readClock()
	}
}
