package tap

// DevTools says in which browser to show the traffic.
type DevTools struct {
	Browser     string // the preferred one, by name; empty means any
	BrowserPath string // a program, which wins over Browser
}
