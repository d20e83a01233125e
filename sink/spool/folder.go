package spool

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/tooltap/tooltap/internal/disk"
	"github.com/tooltap/tooltap/sink"
)

const (
	formatVersion = 1

	// A run exists for as long as its manifest does: that is written after the
	// lock is taken, and deleted before anything else.
	manifestName = "run.json"
	// The run's process holds this lock exclusively. Whoever gets it shared knows that the run is dead.
	runLockName = "run.lock"

	segmentSuffix = ".jsonl"
	cursorSuffix  = ".cursor"
	lockSuffix    = ".lock"
)

// A folder is the path of one run's files. It is "" for a run in memory.
type folder string

const folderFormat = "%013d-%08x"

func newFolder(dir string) folder {
	if dir == "" {
		return ""
	}
	random := make([]byte, 4)
	_, _ = rand.Read(random) // documented never to fail
	return folder(filepath.Join(dir, fmt.Sprintf(folderFormat, time.Now().UnixMilli(), random)))
}

// isRunName keeps the caps away from anything that the spool did not make.
func isRunName(name string) bool {
	var started, random uint64
	_, err := fmt.Sscanf(name, folderFormat, &started, &random)
	return err == nil && name == fmt.Sprintf(folderFormat, started, random)
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) segmentPath(first int64) string {
	return f.path(fmt.Sprintf("%012d%s", first, segmentSuffix))
}

func (f folder) exists() bool {
	_, err := os.Stat(f.path(manifestName))
	return !errors.Is(err, fs.ErrNotExist)
}

// create makes the folder of a live run and returns its lock.
func (f folder) create(m manifest) (*flock.Flock, error) {
	content, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(f), disk.PrivateDir); err != nil {
		return nil, err
	}
	lock, err := acquire(f.path(runLockName), (*flock.Flock).TryLock)
	if err == nil {
		err = replace(f.path(manifestName), content)
	}
	if err != nil {
		f.remove(lock)
		return nil, err
	}
	return lock, nil
}

// remove deletes the run, and reports whether it was this call that did. The
// locks are released on the way, since Windows deletes no open file.
func (f folder) remove(held ...*flock.Flock) bool {
	err := os.Remove(f.path(manifestName))
	for _, lock := range held {
		_ = lock.Unlock()
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = os.RemoveAll(string(f)) // a later run sweeps up what stays
	}
	return err == nil
}

var errBusy = errors.New("another process is delivering it")

// acquire takes a lock without waiting. The lock is never nil.
func acquire(path string, try func(*flock.Flock) (bool, error)) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetPermissions(disk.Private))
	locked, err := try(lock)
	if err == nil && !locked {
		err = errBusy
	}
	return lock, err
}

// lockDead fails with errBusy if the run is alive.
func (f folder) lockDead() (*flock.Flock, error) {
	return acquire(f.path(runLockName), (*flock.Flock).TryRLock)
}

// replace is [disk.Replace] without its fsync, which can take longer than a
// harness waits before it kills, and without bringing back a deleted folder.
func replace(path string, content []byte) error {
	if err := os.WriteFile(path+".tmp", append(content, '\n'), disk.Private); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// A manifest says whom a run was recorded for.
type manifest struct {
	Version      int           `json:"version"`
	Salt         string        `json:"salt"`
	Recorder     sink.Software `json:"recorder"`
	Server       string        `json:"server"`
	Destinations []recipient   `json:"destinations"`
}

type recipient struct {
	Name     string         `json:"name"`
	Identity string         `json:"identity"` // salted and hashed
	Note     jsontext.Value `json:"note,omitzero"`
}

func newManifest(config Config, server string) manifest {
	m := manifest{Version: formatVersion, Salt: rand.Text(), Recorder: config.Recorder, Server: server}
	for _, d := range config.Destinations {
		m.Destinations = append(m.Destinations, recipient{d.Name, m.hash(d.Identity), noteValue(d.Note)})
	}
	return m
}

func (m manifest) hash(identity string) string {
	mac := hmac.New(sha256.New, []byte(m.Salt))
	mac.Write([]byte(identity))
	return hex.EncodeToString(mac.Sum(nil))
}

// find returns the index of the destination that r stands for, or -1.
func (m manifest) find(r recipient, destinations []sink.Destination) int {
	return slices.IndexFunc(destinations, func(d sink.Destination) bool {
		return d.Name == r.Name && m.hash(d.Identity) == r.Identity
	})
}

var errNewerFormat = errors.New("a newer tooltap wrote it; flush with that one")

func (f folder) readManifest() (manifest, error) {
	path := f.path(manifestName)
	content, err := os.ReadFile(path)
	if err != nil {
		return manifest{}, err
	}
	// Only the version is sure to keep its shape.
	var versioned struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(content, &versioned) == nil && versioned.Version > formatVersion {
		return manifest{}, fmt.Errorf("%s has version %d and this build reads %d: %w", path, versioned.Version, formatVersion, errNewerFormat)
	}
	var m manifest
	if json.Unmarshal(content, &m) != nil || m.Version != formatVersion {
		return manifest{}, fmt.Errorf("%s is damaged, so the run's destinations are unknown; delete its folder", path)
	}
	return m, nil
}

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
