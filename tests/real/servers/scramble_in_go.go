package main

func scramble(number int) int {
	return number * number % 99991
}
