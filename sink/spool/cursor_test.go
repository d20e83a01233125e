package spool

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestStoredCursorFollowsEveryChange(t *testing.T) {
	f := folder(t.TempDir())
	c := newCursor(f, "there", nil)
	advance := func() { c.update(func(s *cursorState) { s.Next += 3 }) }
	note := func(text string) func() { return func() { c.Save([]byte(`"` + text + `"`)) } }
	remove := func() { _ = os.Remove(c.path); advance() }
	for step, change := range []func(){
		advance, advance, remove, advance, advance, note("long"), note("same"), note("s"), advance,
		note(strings.Repeat("x", sectorBytes)), advance, note(""),
	} {
		change()
		if got, want := loadCursor(f, recipient{Name: "there"}).get(), c.get(); !reflect.DeepEqual(got, want) {
			t.Fatalf("after step %d the file holds %+v, want %+v", step, got, want)
		}
	}
}
