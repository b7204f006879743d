// Package web holds the modules that use the network from a host. The host makes each connection,
// through SSH forwarding, so it needs no curl.
package web

import (
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("get_url", "Downloads a file to the host, as the host. With a checksum that the file already has, nothing is requested.", planGetURL).
			Returning("url, dest, status_code, response, elapsed, checksum_src, checksum_dest, md5sum, backup_file", hostfs.DescribedKeys),
		runner.NewModule("uri", "Makes an HTTP request from the host. The result also has each header of the answer. "+
			"Check mode skips it.", planURI).
			Returning("*, url, status, redirected, location, content, json, cookies, cookies_string, elapsed, path, stdout", hostfs.DescribedKeys),
		runner.NewModule("wait_for", "Waits for a port, a file or some time. Check mode skips it.", planWaitFor).
			Returning("state, port, path, search_regex, match_groups, match_groupdict, elapsed", hostfs.DescribedKeys),
	}
}
