package aer

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
)

// A checker tidies settings and collects what is wrong with them. It never
// quotes a value, which may be a key pasted into the wrong variable.
type checker struct{ problems []string }

func (c *checker) fail(format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

func (c *checker) err() error {
	if len(c.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(c.problems, "; "))
}

func (c *checker) baseURL(value string) string {
	value = cmp.Or(strings.TrimSpace(value), DefaultBaseURL)
	base, err := url.Parse(value)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "https" && base.Scheme != "http":
		c.fail("AER_BASE_URL is not an http or https URL: write it like %s, or unset it", DefaultBaseURL)
		return ""
	case base.User != nil || strings.ContainsAny(value, "?#"):
		c.fail("AER_BASE_URL has a user name, query or fragment: remove it, and put the key in AER_API_KEY")
		return ""
	}
	base.Host = strings.ToLower(base.Host)
	return strings.TrimRight(base.String(), "/")
}

func (c *checker) apiKey(value string) string {
	key := strings.TrimSpace(value)
	if key == "" {
		c.fail("AER_API_KEY is not set: set it to a tenant API key with the write role")
	} else if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		c.fail("AER_API_KEY has a space, a control or a non-ASCII character in it: set it to the key alone")
	}
	return key
}

func (c *checker) uuid(name, value string) string {
	value = strings.TrimSpace(value)
	id, err := uuid.Parse(value)
	if value == "" {
		c.fail("%s is not set: set it to the UUID that AER gave you", name)
	} else if err != nil {
		c.fail("%s has %d characters and is not a UUID: write it as 8-4-4-4-12 hex digits", name, utf8.RuneCountInString(value))
	}
	return id.String()
}

func (c *checker) text(name, value string, limit int) string {
	value = strings.TrimSpace(value)
	if !utf8.ValidString(value) {
		c.fail("%s is not UTF-8 text: save it as UTF-8", name)
	} else if length := utf16Len(value); length > limit {
		c.fail("%s has %d characters: shorten it to AER's limit of %d", name, length, limit)
	}
	return value
}

func (c *checker) principal(config Config) principal {
	id := c.text("AER_PRINCIPAL_ID", config.PrincipalID, 128)
	if id == "" {
		return principal{}
	}
	kind := cmp.Or(strings.ToLower(strings.TrimSpace(config.PrincipalKind)), "user")
	if !slices.Contains([]string{"user", "service", "ci"}, kind) {
		c.fail("AER_PRINCIPAL_KIND is not a kind that AER knows: set it to user, service or ci")
	}
	return principal{ID: id, Kind: kind, Display: c.text("AER_PRINCIPAL_DISPLAY", config.PrincipalDisplay, 64)}
}

// utf16Len measures text as AER's limits do.
func utf16Len(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}
