package proxy

import "testing"

func TestBatchCommandLine(t *testing.T) {
	const prefix = `cmd.exe /e:on /v:off /d /s /c ""C:\Program Files\npx.cmd" `
	for arg, want := range map[string]string{
		`@scope/server`: `@scope/server`,
		``:              `""`,
		`two words`:     `"two words"`,
		`a&b^c|d`:       `"a&b^c|d"`,
		`say "hi"`:      `"say ""hi"""`,
		`C:\dir\`:       `"C:\dir\\"`,
		`a\"b`:          `"a\\""b"`,
		`%PATH%`:        `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		got, err := batchCommandLine(`C:\Program Files\npx.cmd`, []string{arg})
		if want = prefix + want + `"`; err != nil || got != want {
			t.Errorf("argument %q gives\n%s (%v), want\n%s", arg, got, err, want)
		}
	}
	if _, err := batchCommandLine("x.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted, and cmd.exe would cut the command there")
	}
}
