package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tooltap/tooltap/internal/jsonrpc"
	"github.com/tooltap/tooltap/internal/testkit"
)

// awkward is text that means something to YAML, a regular expression, a suite or a cassette.
var awkward = []string{
	"${HOME}", "$${x}", "$", "${", "}", "{", "no", "Yes", "~", "null", "*x", "&a", "!t", "- ", "? ", ": ", " #", "#", "|", ">", "%", "@", "`",
	"---", "...", "<<", "=", "0x1F", "1e3", "012", "1_000", ".inf", "12:30", "2001-01-01", "'", `"`, `\`, `\n`, ",", "[", "]", "(", "^", ".*",
	"\n", "\n", "\n\n", "\r\n", "\t", " ", "  ", "\x00", "\x1b[31m", "\x7f", "\u0085", "\u00a0", "\u2028", "\uFEFF", "é", "🍐", "word", "a b",
	"{{uuid:1}}", "{{#unix:1}}", `{"a":1}`, "",
}

func TestAwkwardTextSurvivesDistillValidateAndRun(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 1))
	compose := func() string {
		var text strings.Builder
		for range 1 + random.IntN(6) {
			text.WriteString(awkward[random.IntN(len(awkward))])
		}
		return text.String()
	}
	texts := append([]string{strings.Repeat("k", 2000)}, awkward...)
	for range 500 {
		texts = append(texts, compose())
	}

	p := newProject(t)
	c := p.record(shopServer(t))
	c.Initialize()
	for _, text := range texts {
		// The order comes back beside an id and a time, and so is checked part by part.
		value := jsonrpc.Quote(text)
		c.Call("price", fmt.Sprintf(`{"item":%s}`, value))
		c.Call("create_order", fmt.Sprintf(`{"item":[%s,{%s:%s},12345678901234567890,1.50,-1e-7]}`, value, value, jsonrpc.Quote(compose())))
		// This puts the text beside a ticket, and so into a regular expression.
		ticket := strings.Fields(testkit.Text(c.Call("open_ticket", fmt.Sprintf(`{"email":%s}`, value))))[2]
		c.Call("get_ticket", fmt.Sprintf(`{"id":%q}`, ticket))
	}
	c.Finish()
	p.distillGreen()
	p.runLive(0, "")
}
