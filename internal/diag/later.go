package diag

import "sync"

// SuggestLater is Suggest for an error that is often dropped: known is called only if the hint is shown.
func SuggestLater(err error, name string, known func() []string) error {
	return &hinted{err, sync.OnceValue(func() string { return HintOf(Suggest(err, name, known())) })}
}
