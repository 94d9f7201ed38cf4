// Answers GET /N with a digest of N sorted numbers, until SIGTERM. The argument is the port.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sort"
	"strconv"
	"strings"
	"syscall"
)

//go:noinline
func digestOfSquares(count int) [sha256.Size]byte {
	var words []string
	for i := 0; i < count; i++ {
		words = append(words, strconv.Itoa(scramble(i)))
	}
	sort.Strings(words)
	return sha256.Sum256([]byte(strings.Join(words, " ")))
}

func answer(response http.ResponseWriter, request *http.Request) {
	count, _ := strconv.Atoi(request.URL.Path[1:])
	fmt.Fprintf(response, "%x\n", digestOfSquares(count))
}

func main() {
	stopped, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	server := http.Server{Addr: "127.0.0.1:" + os.Args[1], Handler: http.HandlerFunc(answer)}
	go func() {
		<-stopped.Done()
		server.Close()
	}()
	if err := server.ListenAndServe(); err != http.ErrServerClosed {
		log.Fatal(err)
	}
}
