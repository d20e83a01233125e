package report

import (
	"fmt"
	"io"
	"time"
)

// ProgressTo returns an [Options.Progress] that writes a line once a read has
// taken two seconds, and one every five after that.
func ProgressTo(w io.Writer) func(done, total int64) {
	next := time.Now().Add(2 * time.Second)
	return func(done, total int64) {
		if time.Now().Before(next) {
			return
		}
		next = time.Now().Add(5 * time.Second)
		line := "tooltap: read " + size(float64(done))
		if done <= total {
			line += " of " + size(float64(total))
		}
		fmt.Fprintln(w, line)
	}
}
