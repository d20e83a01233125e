package proxy

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepare makes the server die with us, as it would have if the harness's
// SIGKILL had reached it.
func prepare(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return nil
}

// widen raises the pipes of one direction to largeBuffer, so that a large
// message takes a few switches between processes and not dozens.
func widen(to io.Writer, from io.Reader) {
	if server, ok := to.(*process); ok {
		to = server.stdin
	}
	if server, ok := from.(*process); ok {
		from = server.stdout.File
	}
	out, _ := to.(*os.File)
	in, _ := from.(*os.File)
	for _, end := range []*os.File{out, in} {
		if raw, err := end.SyscallConn(); err == nil {
			// A socket refuses, as does a pipe past the user's quota. Both still work.
			_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, largeBuffer) })
		}
	}
}
