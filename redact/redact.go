// Package redact replaces secrets in JSON, text and command lines with markers
// such as [REDACTED:github-token], and leaves every other byte as it was.
//
// Each detector only reports edits: json.go follows the structure of a
// document, text.go scans a string for the shapes in tokens.go and the
// assignments in assign.go, and names.go decides which names hold secrets.
// This file applies the edits. Time is linear in the input, and the same input
// always gives the same output.
package redact

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// minLiteral keeps a header value such as "1" or "true" from being
	// scrubbed wherever it occurs.
	minLiteral = 8

	// maxPasses bounds the search for a fixed point. A marker can give its
	// neighbour the word boundary that it lacked, and replay needs scrubbed
	// text to scrub to itself. Two passes are the rule.
	maxPasses = 8
)

// Options add to the built-in rules.
type Options struct {
	// Keys are further secret names. Case and separators are ignored, and a
	// name matches if its last words do: "ssn" covers "customerSSN".
	Keys []string
	// Patterns are RE2 expressions. Each whole match is scrubbed.
	Patterns []string
	// Values are literal secrets. Those under 8 bytes are ignored.
	Values []string
}

// Rules say what is secret. A nil *Rules means the built-in rules.
// Rules are safe for concurrent use.
type Rules struct {
	keys     []string // in the form of name.letters
	patterns []*regexp.Regexp
	literals []string
}

// New returns the built-in rules together with those of o.
func New(o Options) (*Rules, error) {
	r := new(Rules)
	for _, key := range o.Keys {
		if n := parseName(key); n.size > 0 {
			r.keys = append(r.keys, string(n.letters[:n.size]))
		}
	}
	for _, pattern := range o.Patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("redaction pattern %#q is not valid RE2: %w", pattern, err)
		}
		r.patterns = append(r.patterns, re)
	}
	for _, value := range o.Values {
		// Of "Bearer x", it is x that a server may echo.
		value = strings.TrimSpace(value)
		if value = value[schemeLen(value):]; len(value) >= minLiteral {
			r.literals = append(r.literals, value, url.QueryEscape(value))
		}
	}
	slices.Sort(r.literals)
	r.literals = slices.Compact(r.literals)
	return r, nil
}

// JSON returns a scrubbed copy of data. Valid JSON stays valid; anything else
// is scrubbed as text. Scrubbing the result again changes nothing.
func (r *Rules) JSON(data []byte) []byte {
	return []byte(settle(string(data), func(s string) []edit {
		if edits, ok := r.scanJSON(s, 0); ok {
			return edits
		}
		return r.scanText(s, false)
	}))
}

// Text returns s scrubbed. It does not allocate for a clean word or sentence.
func (r *Rules) Text(s string) string {
	return settle(s, func(s string) []edit { return r.scanString(s, 0, false) })
}

// Args returns a scrubbed copy of a command line.
func (r *Rules) Args(args []string) []string {
	out := slices.Clone(args)
	previous := ""
	for i, arg := range args {
		if r.secretOperand(previous, arg) {
			arg = marker(kindSecret)
		} else if name, value, ok := strings.Cut(arg, "="); ok && previous != "-c" && span(name, nameByte) == len(name) {
			// The shell has already said where this value starts and ends,
			// unless this is a script for sh -c.
			if r.secretName(name) && !blank(value) {
				value = marker(kindSecret)
			}
			arg = name + "=" + r.Text(value)
		}
		out[i], previous = r.Text(arg), args[i]
	}
	return out
}

// secretOperand reports whether arg, coming after flag, is a secret.
func (r *Rules) secretOperand(flag, arg string) bool {
	if !strings.HasPrefix(flag, "-") || strings.HasPrefix(arg, "--") || blank(arg) {
		return false
	}
	if flag == "-u" || flag == "--user" {
		return isLogin(arg)
	}
	shortFlag := len(arg) == 2 && arg[0] == '-'
	return !shortFlag && span(flag, nameByte) == len(flag) && r.secretName(flag)
}

// An edit replaces s[start:end] with text.
type edit struct {
	start, end int
	text       string
}

// settle applies the edits of scan until it finds no more.
func settle(s string, scan func(string) []edit) string {
	for range maxPasses {
		edits := scan(s)
		if len(edits) == 0 {
			break
		}
		s = apply(s, edits)
	}
	return s
}

// apply carries out edits, which are in order and do not overlap.
func apply(s string, edits []edit) string {
	size := len(s)
	for _, e := range edits {
		size += len(e.text) - (e.end - e.start)
	}
	var out strings.Builder
	out.Grow(size)
	done := 0
	for _, e := range edits {
		out.WriteString(s[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(s[done:])
	return out.String()
}

// merge sorts edits and joins those that overlap, so that no part of either
// secret is left.
func merge(edits []edit) []edit {
	if len(edits) < 2 {
		return edits
	}
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	out := edits[:1]
	for _, e := range edits[1:] {
		if last := &out[len(out)-1]; e.start < last.end {
			last.end = max(last.end, e.end)
		} else {
			out = append(out, e)
		}
	}
	return out
}

// scanCustom adds the user's literals and patterns to edits.
func (r *Rules) scanCustom(s string, edits []edit) []edit {
	if r == nil {
		return edits
	}
	var found []edit
	for _, literal := range r.literals {
		for at := 0; ; {
			i := strings.Index(s[at:], literal)
			if i < 0 {
				break
			}
			at += i + len(literal)
			found = append(found, edit{at - len(literal), at, marker(kindSecret)})
		}
	}
	for _, re := range r.patterns {
		for _, m := range re.FindAllStringIndex(s, -1) {
			found = append(found, edit{m[0], m[1], marker(kindCustom)})
		}
	}
	if len(found) == 0 {
		return edits
	}
	// A pattern such as [A-Z]{8} matches inside markers, which must stay.
	markers := Marker().FindAllStringIndex(s, -1)
	for _, e := range merge(found) {
		for len(markers) > 0 && markers[0][0] < e.end {
			m := markers[0]
			if e.start < m[0] {
				edits = append(edits, edit{e.start, m[0], e.text})
			}
			e.start = max(e.start, m[1])
			if m[1] > e.end {
				break
			}
			markers = markers[1:]
		}
		if e.start < e.end {
			edits = append(edits, e)
		}
	}
	return edits
}
