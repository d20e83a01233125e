package report

// A sequence is the set of a session's seq numbers that were met. It needs no
// memory while they come in order, and a bit for each once they do not.
type sequence struct {
	unbroken int // every number up to this was met in order
	later    *scatter
}

type scatter struct {
	words          map[int]uint64
	count, highest int
}

// add notes a positive number, and reports whether it is new.
func (s *sequence) add(n int) bool {
	if n <= s.unbroken {
		return false
	}
	if s.later == nil {
		if n == s.unbroken+1 {
			s.unbroken = n
			return true
		}
		s.later = &scatter{words: map[int]uint64{}}
	}
	word, bit := n/64, uint64(1)<<(n%64)
	if s.later.words[word]&bit != 0 {
		return false
	}
	s.later.words[word] |= bit
	s.later.count, s.later.highest = s.later.count+1, max(s.later.highest, n)
	return true
}

// missing counts the numbers that were not met, up to the highest that was.
func (s *sequence) missing() int {
	if s.later == nil {
		return 0
	}
	return s.later.highest - s.later.count - s.unbroken
}
