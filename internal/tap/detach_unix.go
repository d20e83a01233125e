//go:build unix

package tap

import "syscall"

// detached puts a process beyond the harness's group kill.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
