package tap

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/term"
	"github.com/tooltap/tooltap/redact"
)

// An Entry is this command as a harness would be told of it.
type Entry struct {
	Name string
	// Args are tooltap's own, and Server the command that follows them.
	Args, Server []string
}

// print writes an mcpServers entry that works from any folder.
func (e *Entry) print(w io.Writer, rules *redact.Rules) {
	type server struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	self, err := os.Executable()
	if err != nil {
		self = "tooltap"
	}
	args := e.Args
	if len(e.Server) > 0 {
		args = append(append(args, "--"), fromAnywhere(e.Server)...)
	}
	entry := map[string]map[string]server{"mcpServers": {e.Name: {self, rules.Args(args)}}}
	text, _ := json.Marshal(entry, jsonrpc.Tolerant, jsontext.WithIndent("  ")) // strings always encode
	fmt.Fprintln(w, "tooltap: to use it from a harness, add this to its config:")
	for line := range strings.SplitSeq(string(text), "\n") {
		fmt.Fprintln(w, term.Clean(line))
	}
	if bytes.Contains(text, []byte("[REDACTED:")) {
		fmt.Fprintln(w, "tooltap: secrets are scrubbed from that entry; put them back where it says REDACTED")
	}
}

// fromAnywhere makes a command's program absolute, and the arguments that name
// a file. A plain word such as "build" stays, even if a folder has that name.
func fromAnywhere(command []string) []string {
	words := make([]string, len(command))
	for i, word := range command {
		if flag, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(flag, "-") {
			words[i] = flag + "=" + absoluteIfFile(value)
		} else {
			words[i] = absoluteIfFile(word)
		}
	}
	if program, err := exec.LookPath(command[0]); err == nil {
		words[0] = Absolute(program)
	}
	return words
}

func absoluteIfFile(word string) string {
	first, _, _ := strings.Cut(filepath.ToSlash(word), "/")
	if _, err := os.Stat(word); first == "." || first == ".." || err == nil && strings.ContainsAny(word, `./\`) {
		return Absolute(word)
	}
	return word
}

// Absolute returns a path from the root, or as it is if there is no working folder.
func Absolute(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
