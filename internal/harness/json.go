package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tailscale/hujson"
)

// maxNesting is the TOML parser's limit. hujson has none, and would overflow the stack.
const maxNesting = 10_000

// parseJSON reads JSON that may have comments and trailing commas.
func parseJSON(text []byte) (*node, error) {
	// hujson ends a comment only at LF; editors end it at a lone CR too. No byte moves.
	text = append(bytes.Clone(text), '\n')
	for i, b := range text {
		if b == '\r' && text[i+1] != '\n' {
			text[i] = '\n'
		}
	}
	if nesting(text) > maxNesting {
		return nil, fmt.Errorf("lists and objects are nested more than the limit of %d levels deep", maxNesting)
	}
	value, err := hujson.Parse(text)
	if err != nil {
		if _, err := hujson.Parse(append(text, '0')); err == nil && skipBlank(text, 0) == len(text) {
			return nil, nil // only comments, as editors leave before the first server is added
		}
		if errors.Is(err, io.ErrUnexpectedEOF) { // the LF that we added is on no line of the file
			_, err = hujson.Parse(text[:len(text)-1])
		}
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

// nesting returns how deep the brackets of text go.
func nesting(text []byte) (deepest int) {
	depth := 0
	for at := skipBlank(text, 0); at < len(text); at = skipBlank(text, at+1) {
		switch text[at] {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth--
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		}
	}
	return deepest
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
	case bytes.HasPrefix(rest, []byte("/*")):
		_, after, _ := bytes.Cut(rest[2:], []byte("*/"))
		return len(text) - len(after)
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
