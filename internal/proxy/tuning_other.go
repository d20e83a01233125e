//go:build unix && !linux

package proxy

import (
	"io"
	"os/exec"
)

func prepare(*exec.Cmd) error { return nil }

func widen(io.Writer, io.Reader) {}
