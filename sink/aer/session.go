package aer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/tooltap/tooltap/sink"
)

const (
	noteVersion = 1
	// sessionEvents is where AER's own client starts a new session. The server's
	// cap is higher, but a session near it may be too large to sign.
	sessionEvents = 20_000
	// saveEvery is how far the stored count of events may lag.
	saveEvery = 500
)

// state is what a run's note holds. It has no credential.
type state struct {
	Version int `json:"v"`
	// Open has a ClientRef from just before a session is opened until it has ended.
	Open    openRequest `json:"open"`
	Session string      `json:"session,omitzero"`
	Events  int         `json:"events,omitzero"` // that Session has taken
	Mocked  bool        `json:"mocked,omitzero"` // a mock or a cassette has answered in this run
}

type openRequest struct {
	TenantID      string    `json:"tenant_id"`
	AgentID       string    `json:"agent_id"`
	EnvironmentID string    `json:"environment_id"`
	AgentVersion  string    `json:"agent_version"`
	Principal     principal `json:"principal,omitzero"`
	ClientRef     string    `json:"client_ref,omitzero"` // makes opening safe to repeat
}

type principal struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Display string `json:"display,omitzero"`
}

func (s state) encode() []byte { return encodePlain(s) }

// encodePlain encodes a struct of strings, numbers and booleans, which cannot fail.
func encodePlain[T state | openRequest](value T) []byte {
	encoded, _ := json.Marshal(value, mendText)
	return encoded
}

// A session is a run's current AER session, or the lack of one.
type session struct {
	state
	client  *client
	note    sink.Note
	token   string // empty until this process has opened or reopened the session
	created bool   // by this process, so Events is exact
	used    bool   // this process has posted events to it, with whatever result
}

func resume(client *client, note sink.Note) (*session, error) {
	s := &session{client: client, note: note}
	if err := json.Unmarshal(note.Load(), &s.state); err != nil {
		return nil, fmt.Errorf("read the run's AER note: %w", err)
	}
	if s.Version != noteVersion {
		return nil, fmt.Errorf("the run's AER note has version %d, this build reads %d", s.Version, noteVersion)
	}
	return s, nil
}

func (s *session) save() { s.note.Save(s.encode()) }

// started reports whether the server may be running a session for this run.
func (s *session) started() bool { return s.Open.ClientRef != "" }

func (s *session) knownEmpty() bool { return s.created && s.Events == 0 }

func (s *session) forget() {
	s.Open.ClientRef, s.Session, s.Events, s.token = "", "", 0, ""
	s.save()
}

func (s *session) count(events int) {
	before := s.Events
	s.Events += events
	if s.Events/saveEvery != before/saveEvery {
		s.save()
	}
}

const checkKey = "check that AER_API_KEY is a write key of AER_TENANT_ID"

var errRefExhausted = errors.New("the session was reopened too often to be completed, so it will have no signed record")

// open gets a token for the run's session, or for a new one if that has ended.
func (s *session) open(ctx context.Context) error {
	newRef := !s.started()
	if newRef {
		s.Open.ClientRef = "tooltap-" + rand.Text()
		s.save()
	}
	post := func(request openRequest) (reply, error) {
		return s.client.post(ctx, "open a session", "/v1/sessions", s.client.key, encodePlain(request))
	}
	r, err := post(s.Open)
	if r.invalid() && strings.Contains(r.body.Raw, "client_ref") { // an older server
		plain := s.Open
		plain.ClientRef = ""
		r, err = post(plain)
	}
	switch {
	case err != nil:
		return err
	case r.code == "client_ref_exhausted":
		s.forget()
		return errRefExhausted
	case r.unauthorized():
		return r.err(checkKey)
	case r.invalid() || r.status == http.StatusNotFound:
		return r.err("check AER_BASE_URL, AER_TENANT_ID and AER_AGENT_ID")
	case !r.ok():
		return r.err("")
	}

	id, err := uuid.Parse(r.body.Get("[agent_session_id,id,session_id].0").Str)
	token := r.body.Get("[ingest_token,ingestToken,token].0").Str
	if err != nil || token == "" {
		return r.err("the reply has no session id and token, so check AER_BASE_URL")
	}
	s.token = token
	if id.String() != s.Session {
		s.Session, s.Events = id.String(), 0
		s.created, s.used = newRef || !r.body.Get("reused").Bool(), false
		s.save()
	}
	return nil
}

func (s *session) post(ctx context.Context, action, endpoint string, body []byte) (reply, error) {
	return s.client.post(ctx, action, "/v1/sessions/"+s.Session+"/"+endpoint, s.token, body)
}

// complete has the session signed, if there is one. A [sink.RefusedError]
// means that it never will be; the session is then done with too.
func (s *session) complete(ctx context.Context) error {
	if !s.started() {
		return nil
	}
	hadToken := s.token != ""
	if !hadToken {
		if err := s.open(ctx); errors.Is(err, errRefExhausted) {
			return &sink.RefusedError{Cause: err}
		} else if err != nil {
			return err
		}
	}
	// Reopening a session that has ended makes a new one. An empty record is not worth signing.
	endpoint, body := "complete", []byte("{}")
	if s.created && !s.used {
		endpoint, body = "abort", nil
	}
	r, err := s.post(ctx, endpoint+" the session", endpoint, body)
	switch {
	case err != nil:
		return err
	case r.ok() || r.sessionEnded():
		s.forget()
		return nil
	case r.unauthorized() && hadToken:
		s.token = ""
		return s.complete(ctx)
	case r.tooLarge() || r.sessionFull() || r.invalid():
		s.forget()
		return &sink.RefusedError{Cause: r.err("its events are stored, but it will have no signed record")}
	}
	return r.err("")
}
