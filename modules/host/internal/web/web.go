// Package web holds the modules that use the network from a host. The host makes each connection,
// through SSH forwarding, so it needs no curl.
package web

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("get_url", "Downloads a file to the host, as the host. With a checksum that the file already has, nothing is requested. "+
			"Returns dest, status_code, checksum_src and the file's attributes.", planGetURL),
		runner.NewModule("uri", "Makes an HTTP request from the host. Returns status, content, json, cookies and the headers. "+
			"Check mode skips it.", planURI),
		runner.NewModule("wait_for", "Waits for a port, a file or some time. Returns elapsed and match_groups. Check mode skips it.", planWaitFor),
	}
}
