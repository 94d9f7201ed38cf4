// Works on four threads, greets, and exits with 7. Or it becomes $NEXT_PROGRAM.
package main

import "syscall"

//go:noinline
func work(done chan int) {
	sum := 0
	for i := 0; i < 10000000; i++ {
		sum += i * i % 7
	}
	done <- sum
}

func main() {
	if next, isSet := syscall.Getenv("NEXT_PROGRAM"); isSet {
		syscall.Unsetenv("NEXT_PROGRAM")
		panic(syscall.Exec(next, []string{next}, syscall.Environ()))
	}
	done := make(chan int)
	for i := 0; i < 4; i++ {
		go work(done)
	}
	for i := 0; i < 4; i++ {
		<-done
	}
	syscall.Write(1, []byte("hello\n"))
	syscall.Exit(7)
}
