// Package remote reaches a server over Streamable HTTP.
package remote

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/tooltap/tooltap/internal/proxy"
)

// A Target is a server at a URL.
type Target struct {
	URL *url.URL
	// Header is added to every request. It may hold credentials.
	Header http.Header
	// Transport follows no redirects and sets no limit on a reply's duration.
	Transport http.RoundTripper
}

// Name labels the server by its host.
func (t Target) Name() string { return t.URL.Hostname() }

// Open begins a conversation.
func (t Target) Open(io.Writer) (proxy.Conn, error) { return nil, errors.ErrUnsupported }
