package gosdk

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// Validate checks JSON against a schema, with the library that the SDK uses.
// The test fails if either cannot be read.
func Validate(tb testing.TB, schema, document []byte) error {
	tb.Helper()
	var parsed jsonschema.Schema
	if err := json.Unmarshal(schema, &parsed); err != nil {
		tb.Fatalf("the schema: %v", err)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		tb.Fatalf("the schema: %v", err)
	}
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		tb.Fatalf("%v in %.200q", err, document)
	}
	return resolved.Validate(value)
}
