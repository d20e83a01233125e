package runner

import (
	"bytes"
	"sync"
)

// keptStderr is how much of the end of a server's stderr is kept.
const keptStderr = 64 << 10

// A tail keeps the last whole lines that were written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, chunk...); len(t.text) > 2*keptStderr {
		// Half a line could hold half a secret, which no rule would know.
		_, whole, _ := bytes.Cut(t.text[len(t.text)-keptStderr:], []byte("\n"))
		t.text = bytes.Clone(whole)
	}
	return len(chunk), nil
}

// take returns what was written since the last call.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	t.text = nil
	return text
}
