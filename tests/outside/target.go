// Spins in a goroutine for a while, and exits with status 7.
package main

import (
	"os"
	"syscall"
)

//go:noinline
func hotLeaf(steps int) (sum int) {
	for i := 0; i < steps; i++ {
		sum += i * i % 7
	}
	return sum
}

//go:noinline
func hotCaller(done chan bool) {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 200e6; {
		hotLeaf(1000000)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go hotCaller(done)
	<-done
	os.Exit(7)
}
