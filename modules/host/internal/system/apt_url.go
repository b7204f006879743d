package system

import (
	"context"

	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// apt's own helper follows the host's proxy settings for apt. It downloads as the user _apt.
const downloadAndInstall = `folder=$(mktemp -d /var/tmp/runner.XXXXXX) || exit
trap 'rm -rf -- "$folder"' EXIT
trap 'exit 1' HUP INT TERM
chown _apt "$folder" 2>/dev/null
/usr/lib/apt/apt-helper -q download-file "$1" "$folder/package.deb" >&2 || exit
shift
"$@" "$folder/package.deb"`

// installFromURL cannot be predicted, since only the file says which package it is.
func (a aptArgs) installFromURL(db packages.Database, values *aptValues) runner.Change {
	command := packages.Apt.Command(append(a.options(), "install", "--")...)
	command.Args = append([]string{"sh", "-c", downloadAndInstall, "sh", a.Deb}, command.Args...)
	command.Script = `exec "$@"` // so that an error does not quote all of it
	return runner.Change{Summary: "install " + httpclient.Brief(a.Deb), Opaque: true, Apply: func(ctx context.Context, h runner.Writer) error {
		_, err := transact(ctx, h, withPolicy(command, a.PolicyRCD), db, &values.managerOutput)
		return err
	}}
}
