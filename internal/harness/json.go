package harness

import (
	"bytes"
	"errors"
	"strings"

	"github.com/tailscale/hujson"
)

// parseJSON reads JSON that may have comments and trailing commas.
func parseJSON(text []byte) (*node, error) {
	if skipBlank(text, 0) == len(text) && !bytes.Contains(text, []byte("#")) {
		return nil, nil // editors make such a file before the first server is added
	}
	// hujson ends a comment only at LF; editors end it at a lone CR too. No byte moves.
	text = append(bytes.Clone(text), '\n')
	for i, b := range text {
		if b == '\r' && text[i+1] != '\n' {
			text[i] = '\n'
		}
	}
	value, err := hujson.Parse(text)
	if err != nil {
		problem := strings.TrimPrefix(err.Error(), "hujson: ")
		if where, _, ok := strings.Cut(problem, "invalid literal"); ok { // the rest may be a secret
			problem = where + "a bad value; strings need double quotes, and each \\ in them doubled"
		}
		return nil, errors.New("not valid JSON: " + problem)
	}
	root := fromJSON(&value, 0)
	if !root.is(object) {
		return nil, errors.New("this is no harness config: it does not start with {")
	}
	return root, nil
}

func fromJSON(value *hujson.Value, depth int) *node {
	n := &node{start: value.StartOffset, end: value.EndOffset}
	if depth > maxDepth {
		return n
	}
	switch v := value.Value.(type) {
	case hujson.Literal:
		if n.text = v.String(); v.Kind() == '"' {
			n.kind = word
		}
	case *hujson.Array:
		n.kind = list
		for i := range v.Elements {
			n.children = append(n.children, fromJSON(&v.Elements[i], depth+1))
		}
	case *hujson.Object:
		n.kind = object
		for i := range v.Members {
			key, member := fromJSON(&v.Members[i].Name, 0), fromJSON(&v.Members[i].Value, depth+1)
			member.key, member.keyStart, member.keyAt, member.keyEnd = key.text, key.start, key.start, key.end
			n.children = append(n.children, member)
		}
	}
	return n
}

// skipBlank returns the position of the next token. It knows the comments of
// both languages, since neither can start a token with the other's mark.
func skipBlank(text []byte, at int) int {
	for at < len(text) {
		if end := commentEnd(text, at); end > at {
			at = end
		} else if isSpace(text[at]) {
			at++
		} else {
			break
		}
	}
	return at
}

// commentEnd returns the end of a comment that starts at at, or else at.
func commentEnd(text []byte, at int) int {
	switch rest := text[at:]; {
	case rest[0] == '#' || bytes.HasPrefix(rest, []byte("//")):
		return lineEnd(text, at)
	case bytes.HasPrefix(rest, []byte("/*")) && bytes.Contains(rest[2:], []byte("*/")):
		return at + bytes.Index(rest[2:], []byte("*/")) + len("/**/")
	}
	return at
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

func lineEnd(text []byte, at int) int {
	if i := bytes.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}
