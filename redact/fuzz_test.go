package redact_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tooltap/tooltap/redact"
)

// FuzzText puts a token amid any text, and scrubs that whole, by lines and as a command.
func FuzzText(f *testing.F) {
	const planted = "Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7"
	for i, fragment := range fragments {
		f.Add(fragment+fragments[i/2], fragments[i/3]+fragment)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+" "+after, planted[:6]) {
			return
		}
		in := before + " ghp_" + planted + " " + after
		whole := builtin.Text(in)
		if again := builtin.Text(whole); again != whole {
			t.Fatalf("%q became %q, then %q", in, whole, again)
		}
		stream, lines := redact.Lines{Rules: builtin}, strings.Split(in, "\n")
		for i, line := range lines {
			lines[i] = stream.Next(line)
		}
		words := strings.Split(in, " ")
		args := builtin.Args(words)
		if len(args) != len(words) || !slices.Equal(words, strings.Split(in, " ")) {
			t.Fatalf("the command %q became %q, and its original %q", in, args, words)
		}
		for _, out := range []string{whole, strings.Join(lines, "\n"), strings.Join(args, " ")} {
			if strings.Contains(out, planted[:6]) || utf8.ValidString(in) && !utf8.ValidString(out) {
				t.Fatalf("%q became %q", in, out)
			}
		}
	})
}
