package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type authorizedKeyArgs struct {
	User          string  `yaml:"user" required:"true" doc:"Whose file it is."`
	Key           string  `yaml:"key" required:"true" doc:"Public keys, one a line, or a URL that the host reads them from."`
	State         string  `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file has them."`
	Path          *string `yaml:"path" doc:"The file. Default: .ssh/authorized_keys in the user's home."`
	ManageDir     bool    `yaml:"manage_dir" default:"true" doc:"Make the file's folder, and keep it the user's own. Turn it off for a folder that users share."`
	KeyOptions    *string `yaml:"key_options" doc:"Options to put before each key."`
	Comment       *string `yaml:"comment" doc:"A comment to put after each key."`
	Exclusive     bool    `yaml:"exclusive" doc:"Remove all other lines."`
	Follow        bool    `yaml:"follow" doc:"Accept a file or folder that is a link. The user may have chosen where it leads."`
	ValidateCerts bool    `yaml:"validate_certs" default:"true" doc:"Check the certificate of an https URL."`
}

func textOf(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}

func (a authorizedKeyArgs) Validate() error {
	err := cmp.Or(hostcmd.CheckName("user", a.User), hostcmd.CheckLines(textOf(a.KeyOptions), textOf(a.Comment)))
	if err == nil && !download.IsURL(a.Key) {
		_, err = a.wanted(a.Key)
	}
	return err
}

func (a authorizedKeyArgs) wanted(text string) ([]publicKey, error) {
	var keys []publicKey
	for n, line := range value.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, ok := parseKey(line)
		if !ok {
			// The line may be a private key's, so it is not shown.
			return nil, fmt.Errorf("line %d of key is not a public key", n+1)
		}
		if a.KeyOptions != nil {
			key.options = *a.KeyOptions
		}
		if a.Comment != nil {
			key.comment = *a.Comment
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 && a.Exclusive && a.State == "present" {
		return nil, errors.New("key is empty, so exclusive would remove every key")
	}
	return keys, nil
}

func planAuthorizedKey(ctx context.Context, h runner.Reader, a authorizedKeyArgs) (plan runner.Plan, err error) {
	text := a.Key
	if download.IsURL(a.Key) {
		if text, err = download.Small(ctx, h, a.Key, a.ValidateCerts); err != nil {
			return plan, err
		}
	}
	keys, err := a.wanted(text)
	if err != nil {
		return plan, err
	}
	fileQuery := hostfs.ReadToEdit(cmp.Or(textOf(a.Path), "~"+a.User+"/.ssh/authorized_keys"))
	folderQuery := hostfs.Stat(path.Dir(fileQuery.Path))
	fileQuery.Expand, folderQuery.Expand = true, true
	results, err := h.ReadAll(ctx, lookUp("passwd", a.User), fileQuery.Command(), folderQuery.Command())
	if err != nil {
		return plan, err
	}
	user, userErr := accountIn(results[0])
	file, fileErr := fileQuery.Parse(results[1])
	folder, folderErr := folderQuery.Parse(results[2])
	switch err := cmp.Or(userErr, fileErr, folderErr); {
	case err != nil:
		return plan, err
	case user == nil:
		return runner.Plan{Deferred: runner.Hint(fmt.Errorf("the user %s does not exist", a.User), "create the user first")}, nil
	case !a.Follow && (file.Via != nil || folder.Via != nil):
		return plan, runner.Hint(fmt.Errorf("%s is a link", cmp.Or(file.Via, folder.Via).Path), "set follow: true if you trust where it leads")
	}
	plan.Values = value.NewDict("user", a.User, "key", a.Key, "state", a.State, "keyfile", file.Path, "path", value.From(a.Path),
		"manage_dir", a.ManageDir, "key_options", value.From(a.KeyOptions), "comment", value.From(a.Comment),
		"exclusive", a.Exclusive, "follow", a.Follow, "validate_certs", a.ValidateCerts)
	edit := hostfs.Editing(file, func(old string) string { return editKeys(old, keys, a.State == "present", a.Exclusive) })
	edit.Attrs = hostfs.Attrs{Owner: strconv.Itoa(user.UID), Group: strconv.Itoa(user.GID), Mode: "0600"}
	changes, err := edit.ChangesOfText(file)
	if len(changes) == 0 {
		return plan, err
	}
	if a.ManageDir {
		own := edit.Attrs
		own.Mode = "0700"
		plan.Changes, err = hostfs.Dir{Path: folder.Path, Attrs: own}.Changes(folder)
	}
	plan.Add(changes...)
	return plan, err
}
