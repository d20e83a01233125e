// Package schema holds the JSON Schemas that tooltap publishes for editors.
package schema

import _ "embed"

// Suite describes a test suite.
//
//go:embed suite.schema.json
var Suite string
