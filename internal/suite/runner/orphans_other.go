//go:build !linux

package runner

// AdoptOrphans does nothing here: only Linux hands a process the orphans of its children.
func AdoptOrphans() (end func()) { return func() {} }
