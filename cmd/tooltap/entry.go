package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tooltap/tooltap/internal/config"
	"github.com/tooltap/tooltap/internal/tap"
)

// entry returns the command line as a harness would be given it.
func entry(cmd *cobra.Command, name string, server []string) *tap.Entry {
	e := &tap.Entry{Name: name, Args: []string{cmd.Name()}, Server: server}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.Name == "target" && server != nil:
			case flag.Name == "config", flag.Name == "cassette", flag.Name == "events" && value != "stderr":
				path := pathFlag(value)
				_ = path.Set(value) // the settings report a path that is bad
				e.Args = append(e.Args, "--"+flag.Name, string(path))
			case flag.NoOptDefVal == value && value != "":
				e.Args = append(e.Args, "--"+flag.Name)
			case flag.NoOptDefVal != "":
				e.Args = append(e.Args, "--"+flag.Name+"="+value)
			default:
				e.Args = append(e.Args, "--"+flag.Name, value)
			}
		}
	})
	return e
}

// A pathFlag is a file's absolute path. It may be given from ~, since no shell
// expands that in a harness's config.
type pathFlag string

func (p *pathFlag) String() string { return string(*p) }
func (p *pathFlag) Type() string   { return "path" }

func (p *pathFlag) Set(text string) error {
	var path config.Path
	err := path.UnmarshalText([]byte(text))
	if *p = pathFlag(path); path != "" && path != "-" {
		*p = pathFlag(tap.Absolute(string(path)))
	}
	return err
}
