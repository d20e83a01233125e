package runner

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes this process the parent of whatever its servers leave
// behind, as a launcher such as npx does when it is killed. Call end after the
// last run, to kill those. One that left our process group meant to stay, and does.
func AdoptOrphans() (end func()) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, orphans go to init as ever
	// A shell that ran us with exec may have left us children of its own.
	spared := children()
	return func() {
		for found := true; found; {
			found = false
			for _, pid := range children() {
				if slices.Contains(spared, pid) {
					continue
				}
				if unix.Kill(pid, unix.SIGKILL) == nil {
					_, _ = unix.Wait4(pid, nil, 0, nil) // after which its children are ours
					found = true
				}
			}
		}
	}
}

// children lists those of this process that are in its group.
func children() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, group int
		_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group)
		if parent == os.Getpid() && group == unix.Getpgrp() {
			pids = append(pids, pid)
		}
	}
	return pids
}
