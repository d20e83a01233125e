package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tooltap/tooltap/sink"
)

// Probe sends a signal's endpoint an export that holds nothing, which OTLP asks
// a backend to answer with success. The error is what an export would get.
func (x Export) Probe(ctx context.Context, signal string) error {
	to := x.endpoints[signal]
	if to == nil {
		return fmt.Errorf("%s are not exported", signal)
	}
	c := channel[struct{}]{to: to, newExporter: emptyExporter}
	defer c.hangUp()
	err := c.send(ctx, []struct{}{{}})
	if refused, ok := errors.AsType[*sink.RefusedError](err); ok {
		return refused.Cause // there were no events to count
	}
	return err
}

// emptyExporter makes its own request, as the SDK's exporters skip an empty one.
func emptyExporter(_ context.Context, l *link) (exportFunc[struct{}], error) {
	return func(ctx context.Context, _ []struct{}) error {
		if l.grpc != nil {
			service := map[string]string{signalTraces: "trace.v1.Trace", signalLogs: "logs.v1.Logs", signalMetrics: "metrics.v1.Metrics"}[l.to.signal]
			ctx = metadata.NewOutgoingContext(ctx, metadata.New(l.to.headers))
			return l.grpc.Invoke(ctx, "/opentelemetry.proto.collector."+service+"Service/Export", &emptypb.Empty{}, &emptypb.Empty{})
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, linkURL, http.NoBody)
		if err != nil {
			return err
		}
		for name, value := range l.to.headers {
			request.Header.Set(name, value)
		}
		request.Header.Set("Content-Type", "application/x-protobuf")
		response, err := l.RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}, nil
}
