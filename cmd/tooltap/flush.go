package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tooltap/tooltap/internal/tap"
)

func flushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Deliver the events that ended runs left in the spool",
		Long: `flush sends what killed or offline runs could not deliver, closes their open
calls and completes their AER sessions. A backlog goes only to the endpoint and
tenant that it was recorded for, so give flush the settings that the run had.
It exits with 1 if anything remains.`,
		Example: `  tooltap flush
  tooltap flush --otlp-endpoint http://localhost:4318 --timeout 5m`,
		Args: noArguments,
	}
	addSettings(cmd, otlpSetting, fileSetting)
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "give up after this long")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, _ := loadSettings(cmd)
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		return tap.Flush(ctx, settings, version, os.Stdout)
	}
	return cmd
}
