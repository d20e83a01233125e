package redact

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// The kinds of marker, besides those of the shapes in tokens.go.
const (
	kindSecret     = "secret"
	kindURL        = "url-credentials"
	kindPrivateKey = "private-key"
	kindJWT        = "jwt"
	kindCustom     = "custom"
	kindTooDeep    = "too-deep"
)

const (
	markerOpen = "[REDACTED:"
	maxKind    = 32
	maxMarker  = len(markerOpen) + maxKind + len("]")
)

var markerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[REDACTED:([a-z0-9-]{1,32})\]`)
})

// Marker matches what stands in for a secret. Group 1 is the kind.
func Marker() *regexp.Regexp { return markerPattern() }

func marker(kind string) string { return markerOpen + kind + "]" }

// markerLen returns the length of the marker that s starts with, or 0.
func markerLen(s string) int {
	rest, ok := strings.CutPrefix(head(s, maxMarker), markerOpen)
	if !ok {
		return 0
	}
	n := span(rest, lower|digit|dash)
	if n == 0 || !strings.HasPrefix(rest[n:], "]") {
		return 0
	}
	return len(markerOpen) + n + 1
}

// Cap returns value itself if it is within limit bytes. Otherwise it returns a
// JSON string that holds the start of value's text and ends in "…[N bytes cut]".
// That string is within limit too, unless the note alone is longer.
// Scrub first: half a secret may no longer be recognised.
func Cap(value []byte, limit int) []byte {
	if len(value) <= max(limit, 0) {
		return value
	}
	text := value
	if value[0] == '"' {
		// Quoting a string twice would only waste the room.
		text = []byte(unescape(string(bytes.TrimSuffix(value[1:], []byte(`"`)))))
	}
	note := func(cut int) string { return "…[" + strconv.Itoa(cut) + " bytes cut]" }
	room := limit - len(`""`) - len(note(len(text)))
	keep := 0
	for keep < len(text) {
		size, cost := nextUnit(text[keep:])
		if room -= cost; room < 0 {
			break
		}
		keep += size
	}
	// The only error is invalid UTF-8, which is replaced all the same.
	out, _ := jsontext.AppendQuote(nil, string(text[:keep])+note(len(text)-keep))
	return out
}

// nextUnit measures the marker or character that text starts with: its size,
// and the most that it takes in a JSON string.
func nextUnit(text []byte) (size, cost int) {
	switch c := text[0]; {
	case c == '[':
		size = max(1, markerLen(string(text[:min(len(text), maxMarker)])))
		return size, size
	case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
		return 1, len(`\n`)
	case c < ' ':
		return 1, len(`\u0000`)
	}
	r, size := utf8.DecodeRune(text)
	return size, utf8.RuneLen(r)
}
