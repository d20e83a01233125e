package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/schema"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of test suites, for editors",
		Example: `  tooltap schema > suite.schema.json
  # then begin a suite with:  # yaml-language-server: $schema=suite.schema.json`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Print(schema.Suite())
			return err
		},
	}
}
