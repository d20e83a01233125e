package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/proxy"
)

// A wrapped entry holds all that unwrap needs, so it can be unwrapped on another
// machine, or after a harness has written the file anew:
//
//	--name N --events default -- COMMAND ARGS…   the usual form
//	--events default --name N -- COMMAND         this order: the entry had no "args" at all
//	--name N --events default --target LINE      the command was a whole command line
//
// COMMAND and LINE are moved as they were written, with their quotes and escapes.

// plainName is the command in files that people commit.
const plainName = "tooltap"

// An edit changes one entry and returns the command line that it should now
// have, or else says why it is left alone.
type edit func(e *editor, s Server) (argv []string, whyNot string)

// Wrap plans to put tooltap, which is at the path program, in front of the
// servers with these names, or of all if none is named.
func Wrap(c *Config, program string, names ...string) *Change {
	command := program
	if c.Project {
		command = plainName
	}
	return plan(c, names, func(e *editor, s Server) ([]string, string) {
		switch {
		case s.Remote:
			return nil, "it is remote"
		case s.Wrapped:
			return nil, "it is wrapped already"
		case s.Problem != "":
			return nil, s.Problem
		case runsTooltap(s.Args):
			return nil, "its command starts tooltap already"
		case c.Project && hides(s.Env["PATH"], program):
			return nil, "the PATH in its env would hide tooltap; add tooltap's folder to it"
		}
		return wrapEntry(e, s, command)
	})
}

func wrapEntry(e *editor, s Server, command string) (argv []string, whyNot string) {
	name, events := []string{"--name", label(s.Name)}, []string{"--events", "default"}
	flags := slices.Concat(name, events, []string{"--"})
	if s.args == nil {
		flags = slices.Concat(events, name, []string{"--"})
	}
	if isCommandLine(s.Command) {
		if _, err := proxy.SplitCommand(s.Command); err != nil || len(s.Args) > 0 {
			return nil, `its "command" holds more than a program; move the rest to "args"`
		}
		flags[len(flags)-1] = "--target"
	}
	var items []string
	for _, flag := range flags {
		items = append(items, quote(flag))
	}
	items = append(items, e.source(s.command))
	e.replace(s.command, quote(command))
	if s.args == nil {
		e.addList(s.command, "args", items)
	} else {
		e.prepend(s.args, items)
	}
	return slices.Concat([]string{command}, flags, s.argv()), ""
}

// Unwrap plans to take tooltap and its flags away from the servers with these
// names, or from all if none is named.
func Unwrap(c *Config, names ...string) *Change { return plan(c, names, unwrapEntry) }

func unwrapEntry(e *editor, s Server) (argv []string, whyNot string) {
	if !s.Wrapped {
		return nil, "it is not wrapped"
	}
	at := serverAt(s.Args)
	if at < 0 || !strings.HasPrefix(s.Args[0], "-") || slices.ContainsFunc(s.args.children[:at+1], func(n *node) bool { return !n.is(word) }) {
		return nil, "it is not of the form tooltap [flags] -- COMMAND; edit it by hand"
	}
	e.replace(s.command, e.source(s.args.children[at]))
	emptied := at+1 == len(s.Args) && !e.hasComment(s.args)
	switch {
	case emptied && s.Args[0] == "--events":
		e.dropMember(s.entry, s.args)
	case emptied && s.args.children[0].start > s.args.start+1: // laid out anew since
		e.replace(s.args, "[]")
	default:
		e.dropFirst(s.args, at+1)
	}
	return s.Args[at:], ""
}

// hasComment reports whether there is one in a list of strings.
func (e *editor) hasComment(list *node) bool {
	at, between := list.start, ""
	for _, item := range list.children {
		at, between = item.end, between+string(e.text[at:item.start])
	}
	return strings.ContainsAny(between+string(e.text[at:list.end]), "/#")
}

// serverAt returns the index of the server's command in tooltap's arguments, or -1.
func serverAt(args []string) int {
	for i := 0; i+1 < len(args); i++ {
		switch args[i] {
		case "--name":
			i++ // a name may look like a flag
		case "--":
			return i + 1
		case "--target":
			if i+2 == len(args) && strings.ContainsAny(args[i+1], " \t") {
				return i + 1
			}
		}
	}
	return -1
}

// runsTooltap recognises tooltap behind a launcher such as env or cmd /c.
func runsTooltap(args []string) bool {
	at := slices.IndexFunc(args, isTooltap)
	return at >= 0 && serverAt(args[at+1:]) >= 0
}

// hides reports whether an entry's own PATH surely lacks the folder of program.
func hides(path, program string) bool {
	return path != "" && !strings.ContainsAny(path, "$%") && !slices.Contains(filepath.SplitList(path), filepath.Dir(program))
}

// isCommandLine tells "npx -y server", which some harnesses split into words,
// from a path with a space in it, which may be a path on another machine.
func isCommandLine(command string) bool {
	words := strings.Fields(command)
	if len(words) < 2 || !strings.ContainsAny(command, " \t") {
		return false
	}
	if info, err := os.Stat(command); err == nil && !info.IsDir() {
		return false
	}
	_, err := exec.LookPath(words[0])
	return err == nil || !strings.ContainsAny(words[0], `/\`) || strings.ContainsAny(command[:1], `"'`) ||
		len(words[1]) > 1 && words[1][0] == '-'
}

// label makes a server's name fit for a command line.
func label(name string) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, name), "unnamed")
}

// quote writes a string of JSON, which is also one of TOML.
func quote(text string) string { return string(jsonrpc.Quote(text)) }
