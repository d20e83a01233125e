package redact

import "strings"

// keyPatience is how many lines without base64 end a private key that has no
// footer. An encrypted key has a few such lines after its header.
const keyPatience = 8

// Lines scrubs one stream of text a line at a time, and so holds nothing back.
// Unlike [Rules.Text] on each line, it follows a PEM private key to its end.
type Lines struct {
	Rules *Rules

	patience int  // lines left before the key is given up; 0 outside a key
	inBody   bool // the last line was of the key, so this may be its short last one
}

// Next returns the stream's next line, scrubbed. A line of a key is replaced
// whole, with whatever a logger has put around it.
func (l *Lines) Next(line string) string {
	hidden := false
	if l.patience > 0 {
		encoded := hasKeyRun(line)
		hidden, l.inBody = encoded || l.inBody, encoded
		if l.patience--; encoded {
			l.patience = keyPatience
		}
	}
	if begin, end := strings.LastIndex(line, pemBegin), strings.LastIndex(line, pemEnd); end > begin {
		l.patience, l.inBody = 0, false
	} else if begin >= 0 && privateKeyLabel(line[begin:]) != "" {
		l.patience = keyPatience
	}
	if hidden {
		return marker(kindPrivateKey)
	}
	return l.Rules.Text(line)
}

func hasKeyRun(line string) bool {
	for i := 0; i < len(line); i++ {
		n := span(line[i:], base64Std)
		if i += n; n >= minKeyRun {
			return true
		}
	}
	return false
}
