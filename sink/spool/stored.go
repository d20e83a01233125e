package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A storedRun is one folder of the spool, as it was when listed.
type storedRun struct {
	folder   folder
	manifest manifest
	err      error // why it cannot be delivered; [fs.ErrNotExist] if it has no manifest
	live     bool
	segments []segment // not yet measured
	size     int64
	modified time.Time // when it last took an event
}

// listRuns returns the runs in the spool, oldest first.
func listRuns(dir string) ([]storedRun, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var runs []storedRun
	for _, entry := range entries {
		if entry.IsDir() && isRunName(entry.Name()) {
			runs = append(runs, folder(filepath.Join(dir, entry.Name())).inspect())
		}
	}
	return runs, err
}

func (f folder) inspect() storedRun {
	run := storedRun{folder: f}
	run.manifest, run.err = f.readManifest()
	// With no manifest the run may be starting, and must find its lock free.
	if !errors.Is(run.err, fs.ErrNotExist) {
		lock, err := f.lockDead()
		_ = lock.Unlock()
		if run.live = errors.Is(err, errBusy); !run.live && run.err == nil {
			run.err = err
		}
	}
	if info, err := os.Stat(string(f)); err == nil {
		run.modified = info.ModTime()
	}
	entries, err := os.ReadDir(string(f))
	if run.err == nil {
		run.err = err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue // deleted meanwhile
		}
		run.size += info.Size()
		path := f.path(entry.Name())
		first, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), segmentSuffix), 10, 64)
		if err == nil && first >= 0 && path == f.segmentPath(first) {
			run.segments = append(run.segments, segment{path: path, first: first})
			run.modified = info.ModTime()
		}
	}
	return run
}

// orphaned reports whether the run is dead and can be read.
func (r storedRun) orphaned() bool { return !r.live && r.err == nil }
