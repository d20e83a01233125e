package report

import (
	"cmp"
	"slices"
)

// A sequence is the set of a session's seq numbers that were met, as sorted
// runs. A session with no gaps is one run, in whatever order its files came.
type sequence []run

type run struct{ first, last int }

// add notes a positive number, and reports whether it is new.
func (s *sequence) add(n int) bool {
	runs := *s
	i, _ := slices.BinarySearchFunc(runs, n, func(r run, n int) int { return cmp.Compare(r.last, n) })
	if i < len(runs) && runs[i].first <= n {
		return false
	}
	follows, precedes := i > 0 && runs[i-1].last == n-1, i < len(runs) && runs[i].first-1 == n
	switch {
	case follows && precedes:
		runs[i-1].last = runs[i].last
		*s = slices.Delete(runs, i, i+1)
	case follows:
		runs[i-1].last = n
	case precedes:
		runs[i].first = n
	default:
		*s = slices.Insert(runs, i, run{n, n})
	}
	return true
}

// missing counts the numbers that were not met, up to the highest that was.
func (s sequence) missing() (count int) {
	previous := 0
	for _, r := range s {
		count, previous = count+r.first-previous-1, r.last
	}
	return count
}
