package tap

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tooltap/tooltap/internal/config"
	"github.com/tooltap/tooltap/sink"
	"github.com/tooltap/tooltap/sink/aer"
	"github.com/tooltap/tooltap/sink/eventlog"
	"github.com/tooltap/tooltap/sink/otlp"
	"github.com/tooltap/tooltap/sink/spool"
)

// sinks are those of one run, by the names that their warnings begin with.
type sinks struct {
	events   map[string]sink.Sink
	messages map[string]sink.MessageSink
	spool    *spool.Spool // nil if nothing goes over the network
	// wantStderr says that a sink shows the server's free text.
	wantStderr bool
}

func (t Tap) openSinks(warnings *warnings) (sinks, error) {
	s := sinks{events: map[string]sink.Sink{}, messages: map[string]sink.MessageSink{}}
	maps.Copy(s.events, t.Sinks)
	maps.Copy(s.messages, t.MessageSinks)
	if err := t.openCassette(&s, warnings); err != nil {
		return s, err
	}
	t.openDevTools(&s, warnings)

	if log, err := eventLog(t.Config.Settings); err != nil {
		warnings.print(err)
	} else if log != nil {
		s.events["event log"] = log
	}

	settings := t.Config.Settings
	if t.Mocked {
		settings.AER = config.AER{} // its record is evidence of real work
	}
	spooling, metrics := network(settings, t.Version, warnings)
	if metrics != nil {
		s.events["otlp-metrics"] = metrics
	}
	if len(spooling.Destinations) > 0 {
		s.spool = spool.Open(spooling)
		s.events["spool"] = s.spool
	}
	return s, nil
}

// eventLog returns the sink that TOOLTAP_EVENTS names, or nil.
func eventLog(settings config.Settings) (sink.Sink, error) {
	switch config.Path(strings.ToLower(string(settings.Events))) {
	case "", os.DevNull:
		return nil, nil
	case config.EventsToStderr, "/dev/stderr", "/dev/fd/2":
		return eventlog.To(os.Stderr), nil
	case config.EventsToDefault:
		if settings.EventsDir() == "" {
			return nil, errors.New("event log: there is no home folder to keep it in; set TOOLTAP_STATE_DIR")
		}
		return eventlog.Open(settings.EventsDir() + string(os.PathSeparator)), nil
	}
	if isProtocolStream(string(settings.Events)) {
		return nil, errors.New("event log: stdin and stdout carry the protocol; name a file, a folder or stderr")
	}
	return eventlog.Open(string(settings.Events)), nil
}

func isProtocolStream(path string) bool {
	named, err := os.Stat(path)
	is := func(stream *os.File) bool {
		info, err := stream.Stat()
		return err == nil && os.SameFile(named, info)
	}
	return path == "stdout" || path == "-" || err == nil && slices.ContainsFunc([]*os.File{os.Stdin, os.Stdout}, is)
}

// network returns the spool's settings, with the destinations that are set up,
// and the sink for metrics, which are not spooled.
func network(settings config.Settings, version string, warnings *warnings) (spool.Config, sink.Sink) {
	export := otlp.FromEnv(version, warnings.about("otlp"))
	destinations := export.Destinations
	if settings.AER.Wanted() {
		if destination, err := AER(settings.AER, version); err != nil {
			warnings.about("aer")(err)
		} else {
			destinations = append(destinations, destination)
		}
	}
	return spool.Config{
		Dir: settings.SpoolDir(), Destinations: destinations, Recorder: software(version),
		MaxBytes: int64(settings.SpoolMaxMB) << 20,
		MaxAge:   time.Duration(min(settings.SpoolMaxDays, 100*365)) * 24 * time.Hour,
		Warn:     func(destination string, err error) { warnings.about(cmp.Or(destination, "spool"))(err) },
	}, export.Metrics
}

// AER returns the destination that the settings describe.
func AER(settings config.AER, version string) (sink.Destination, error) {
	return aer.New(aer.Config{
		BaseURL: settings.BaseURL, APIKey: settings.APIKey, TenantID: settings.TenantID, AgentID: settings.AgentID,
		EnvironmentID: settings.EnvironmentID, AgentVersion: settings.AgentVersion,
		PrincipalID: settings.PrincipalID, PrincipalKind: settings.PrincipalKind, PrincipalDisplay: settings.PrincipalDisplay,
		Version: version,
	})
}
