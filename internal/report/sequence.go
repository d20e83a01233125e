package report

// A sequence is the set of a session's seq numbers that were met. It needs no
// memory while they come in order, and a bit for each once they do not.
type sequence struct {
	unbroken int            // every number up to this was met
	later    map[int]uint64 // the others, 64 to a word
	highest  int
	count    int
}

// add notes a positive number, and reports whether it is new.
func (s *sequence) add(n int) bool {
	word, bit := n/64, uint64(1)<<(n%64)
	switch {
	case n <= s.unbroken || s.later[word]&bit != 0:
		return false
	case n == s.unbroken+1:
		s.unbroken = n
	case s.later == nil:
		s.later = map[int]uint64{word: bit}
	default:
		s.later[word] |= bit
	}
	s.highest, s.count = max(s.highest, n), s.count+1
	return true
}

// missing counts the numbers that were not met, up to the highest that was.
func (s *sequence) missing() int { return s.highest - s.count }
