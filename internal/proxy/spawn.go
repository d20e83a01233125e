package proxy

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"syscall"
)

// Spawn runs a server of our own in a goroutine, as a child process would run.
// Its input ends when the client's does. A request to stop, or a client that no
// longer listens, also ends ctx.
func Spawn(serve func(ctx context.Context, in io.Reader, out io.Writer)) Conn {
	ctx, cancel := context.WithCancel(context.Background())
	theirIn, in := io.Pipe()
	out, theirOut := io.Pipe()
	g := &goroutine{in: in, out: out, cancel: cancel, ended: make(chan struct{})}
	context.AfterFunc(ctx, func() { _, _ = in.Close(), theirOut.Close() })
	go func() {
		defer close(g.ended)
		defer cancel()
		serve(ctx, theirIn, theirOut)
	}()
	return g
}

type goroutine struct {
	in     *io.PipeWriter
	out    *io.PipeReader
	cancel context.CancelFunc
	ended  chan struct{}
	status atomic.Int32
}

func (g *goroutine) Read(b []byte) (int, error)  { return g.out.Read(b) }
func (g *goroutine) Write(b []byte) (int, error) { return g.in.Write(b) }
func (g *goroutine) CloseWrite() error           { return g.in.Close() }

func (g *goroutine) CloseRead() error {
	g.cancel()
	return nil
}

func (g *goroutine) Signal(signal os.Signal) {
	if number, ok := signal.(syscall.Signal); ok && Stops(signal) {
		g.status.CompareAndSwap(0, bySignal+int32(number))
		g.cancel()
	}
}

func (g *goroutine) Wait() int {
	<-g.ended
	return int(g.status.Load())
}
