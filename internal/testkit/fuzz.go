package testkit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzFile fuzzes a reader of files. The seeds are files, named from [Root].
// read gets each input at a path with a seed's extension, and returns the
// reader's error, which must name that file.
func FuzzFile(f *testing.F, read func(t *testing.T, path string, content []byte) error, seeds ...string) {
	f.Helper()
	for i, seed := range seeds {
		content, err := os.ReadFile(filepath.Join(Root(), seed))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content, uint8(i))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, seed uint8) {
		path := filepath.Join(dir, "fuzzed"+filepath.Ext(seeds[int(seed)%len(seeds)]))
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := read(t, path, content); err != nil && !strings.Contains(err.Error(), path) {
			t.Fatalf("the error does not say where: %v", err)
		}
	})
}
