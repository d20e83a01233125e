package report

import "math"

// maxSeq keeps a session small. At a thousand events a second it lasts 24 days.
const maxSeq = math.MaxInt32

// A sessionKey is a hash of a session's id, and a sixth of its size.
type sessionKey uint64

// A session is small and holds no pointers, so that the collector need not
// walk a million of them again and again.
type session struct {
	firstListed int64 // when it saw its first tool list, in Unix nanoseconds

	// Of its seq numbers: all up to unbroken were met in order, and count in all.
	unbroken, highest, count int32

	// The label, and whether it ended, are as of the event numbered latest.
	latest int32
	label  int32 // in fold.servers
	ended  bool

	listedAll bool // it saw a whole tool list
	recent    bool // it has an event that Since lets in
}

// missing counts the seq numbers that were not met, up to the highest that was.
func (s session) missing() int { return int(s.highest - s.count) }

// sessions holds them in pages, beside an index. A map that held them itself
// would need twice the room, since half of its slots may be empty.
type sessions struct {
	index map[sessionKey]int32
	pages []*[pageSize]session
}

const pageSize = 1024

// of returns a session, which it adds if it is new.
func (all *sessions) of(key sessionKey) *session {
	i, known := all.index[key]
	if !known {
		i = int32(len(all.index))
		if all.index[key] = i; i%pageSize == 0 {
			all.pages = append(all.pages, new([pageSize]session))
		}
	}
	return &all.pages[i/pageSize][i%pageSize]
}

// strays has a bit for each seq number that was met out of order.
type strays map[strayWord]uint64

type strayWord struct {
	session sessionKey
	index   int32
}

// meet notes a positive seq number in s, and reports whether it is new.
func (bits strays) meet(key sessionKey, s *session, n int32) bool {
	word, bit := strayWord{key, n / 64}, uint64(1)<<(n%64)
	switch {
	case n <= s.unbroken || bits[word]&bit != 0:
		return false
	case n == s.unbroken+1:
		s.unbroken = n
	default:
		bits[word] |= bit
	}
	s.highest, s.count = max(s.highest, n), s.count+1
	return true
}
