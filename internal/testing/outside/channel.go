package outside

import (
	"net/http"
	"net/url"
)

// VersionsFile is a versions_file that leads the channels of k3s and RKE2 to the mirror.
const VersionsFile = "channels: {k3s: '" + MirrorURL + "/channels', rke2: '" + MirrorURL + "/channels'}\n"

// SetStable makes a release the answer of the channel "stable".
func (w *World) SetStable(version string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stable = version
}

func (w *World) serveStable(answer http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	http.Redirect(answer, r, "/releases/tag/"+url.QueryEscape(w.stable), http.StatusFound)
}
