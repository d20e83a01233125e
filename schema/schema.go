// Package schema holds the JSON Schemas that tooltap publishes for editors.
// The files in its folder are the published ones, and go:embed reaches them
// only from here.
package schema

import _ "embed"

//go:embed suite.schema.json
var suite string

// Suite returns the schema of a test suite.
func Suite() string { return suite }
