package proxy

import (
	"os"
	"os/signal"
	"syscall"
)

// bySignal plus a signal's number is the exit status of a process that it ended.
const bySignal = 128

// Signals catches the signals that a front passes on, for the rest of the
// process. It also turns a broken stdout or stderr into an error, not a death.
func Signals() <-chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	caught := make(chan os.Signal, 16)
	for _, s := range forwarded {
		// An inherited "ignore" of HUP or INT stays, for the server too. Go resets the others before main.
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	return caught
}
