// Package browser finds Chrome, Chromium or Edge, and shows one page in it.
//
// A browser ignores a devtools:// address on its command line, where any user
// could read it anyway. So the address goes through the browser's debugging
// pipe. Unlike a debugging port, that is open to no other program, and the
// browser quits when it closes, even if we are killed.
package browser

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tooltap/tooltap/internal/jsonrpc"
)

// startLimit is how long a browser may take to open the page.
const startLimit = time.Minute

var errSilent = fmt.Errorf("it did not open the page within %v", startLimit)

// Show opens a page in a browser with an empty profile, and returns once the
// user has closed the browser or ctx has ended. Nothing of it is left then.
func Show(ctx context.Context, program string, env []string, page string) error {
	profile, err := os.MkdirTemp("", "tooltap-")
	if err != nil {
		return err
	}
	defer remove(profile)
	theirCommands, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer commands.Close()
	answers, theirAnswers, err := os.Pipe()
	if err != nil {
		return errors.Join(err, theirCommands.Close())
	}
	defer answers.Close()

	cmd, err := command(program, arguments(profile), theirCommands, theirAnswers)
	if err == nil {
		cmd.Env = append(env[:len(env):len(env)], "TMPDIR="+profile) // so that its other files go with the profile
		err = cmd.Start()
	}
	_, _ = theirCommands.Close(), theirAnswers.Close()
	if err != nil {
		return err
	}
	defer func() {
		kill(cmd.Process)
		_ = cmd.Wait()
	}()

	ended := make(chan error, 2)
	silence := time.AfterFunc(startLimit, func() { ended <- errSilent })
	defer silence.Stop()
	go func() {
		err := open(page, commands, answers)
		if silence.Stop(); err == nil {
			_, _ = io.Copy(io.Discard, answers)
		}
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

func arguments(profile string) []string {
	args := []string{
		"--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-startup-window",
		"--no-first-run", "--no-default-browser-check", "--password-store=basic", "--use-mock-keychain",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it refuses to start
	}
	return args
}

// open asks for a window. On the pipe, each message ends with a NUL.
func open(page string, commands io.Writer, answers io.Reader) error {
	// A browser that has quit fails the read as well.
	_, _ = fmt.Fprintf(commands, `{"id":1,"method":"Target.createTarget","params":{"url":%s,"newWindow":true}}`+"\x00", jsonrpc.Quote(page))
	answer, err := bufio.NewReader(answers).ReadString(0)
	if err != nil {
		return errors.New("it quit at once, as it does with no display")
	}
	if refusal := gjson.Get(answer, "error.message"); refusal.Exists() {
		return fmt.Errorf("it refused the page: %s", refusal.Str)
	}
	return nil
}

// remove allows for helper processes that take a moment to die.
func remove(profile string) {
	for try := 0; os.RemoveAll(profile) != nil && try < 10; try++ {
		time.Sleep(10 * time.Millisecond)
	}
}
