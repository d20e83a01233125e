package proxy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

// A StartError says why a [Command] did not start. It never holds the
// arguments, which may be secret.
type StartError struct {
	Program string
	Cause   error
}

func (e *StartError) Error() string {
	if e.missing() {
		return e.whyMissing()
	}
	cause := e.Cause
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	// Windows leaves %1 in its messages where the program's name belongs.
	return fmt.Sprintf("cannot start %q: %s", e.Program, strings.ReplaceAll(cause.Error(), "%1", "it"))
}

// whyMissing names the common slips. It shows only the start of a word that is
// no program, since the rest may be a secret.
func (e *StartError) whyMissing() string {
	if _, err := os.Stat(e.Program); err == nil && !errors.Is(e.Cause, exec.ErrNotFound) {
		return fmt.Sprintf("cannot start %q: the interpreter on its #! line is missing, or that line ends in CRLF", e.Program)
	}
	cut := strings.IndexAny(e.Program, " =")
	switch scheme, _, isURL := strings.Cut(e.Program, "://"); {
	case isURL && (cut < 0 || cut > len(scheme)):
		return fmt.Sprintf("cannot start %q…: a URL is no program", scheme+"://")
	case cut >= 0 && e.Program[cut] == '=':
		return fmt.Sprintf("cannot start %q…: not found; no shell runs it, so set variables in the environment", e.Program[:cut+1])
	case cut >= 0:
		return fmt.Sprintf("cannot start %q…: not found; if that word holds arguments too, give each as a word of its own", e.Program[:cut])
	case errors.Is(e.Cause, exec.ErrNotFound):
		return fmt.Sprintf("cannot start %q: not found in PATH; install it, or give its full path", e.Program)
	}
	return fmt.Sprintf("cannot start %q: no such file", e.Program)
}

// ExitStatus is what a shell would exit with.
func (e *StartError) ExitStatus() int {
	if e.missing() {
		return 127
	}
	return 126
}

func (e *StartError) missing() bool {
	return errors.Is(e.Cause, exec.ErrNotFound) || errors.Is(e.Cause, fs.ErrNotExist)
}
