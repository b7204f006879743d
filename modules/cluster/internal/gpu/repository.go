package gpu

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/redact"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

const (
	noRepository = "none"
	heading      = "# Written by runner, format 1. Changes here are overwritten.\n"
	aptSource    = "/etc/apt/sources.list.d/runner-nvidia.list"
	aptKey       = "/etc/apt/keyrings/runner-nvidia.gpg"
	dnfSource    = "/etc/yum.repos.d/runner-nvidia.repo"
)

func checkRepository(address string) error {
	parsed, err := url.Parse(address)
	if address != noRepository && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" ||
		parsed.User != nil || strings.ContainsAny(address, " #?$")) {
		return runner.Hint(errors.New("repository is neither none nor a plain http or https address"), "credentials belong in the package manager's own configuration")
	}
	return nil
}

// addsRepository is false where the host has the repository already: apt refuses it twice with different keys.
func (a prepareArgs) addsRepository(h host) bool {
	theirs := slices.ContainsFunc(h.sources, func(file string) bool { return file != aptSource && file != dnfSource })
	return a.Repository != noRepository && h.platform() != "" && !theirs
}

func (a prepareArgs) planRepository(ctx context.Context, h runner.Reader, have host) ([]runner.Change, error) {
	if err := a.refuseUpstream(ctx, h); err != nil {
		return nil, err
	}
	address := strings.TrimRight(a.Repository, "/") + "/" + have.platform() + "/"

	if have.packages.Manager != packages.Apt {
		changes, err := hostfs.Ensure(ctx, h, hostfs.TextFile(dnfSource,
			fmt.Sprintf("%s[runner-nvidia]\nname=NVIDIA CUDA\nbaseurl=%s\ngpgcheck=1\ngpgkey=%[2]sD42D0685.pub\n", heading, address), "0644"))
		return redact.Changes(changes), err
	}
	keyAddress := address + "cuda-archive-keyring.gpg"
	key, err := runner.Shared(ctx, h, keyAddress, func() ([]byte, error) { return httpclient.ReadAll(ctx, keyAddress) })
	if err != nil {
		return nil, runner.Hint(fmt.Errorf("get the key of NVIDIA's repository, %s: %w", httpclient.Redact(keyAddress), err), "set gpu_repository to a mirror, or to none if the host's own sources have the packages")
	}
	changes, err := hostfs.Ensure(ctx, h, hostfs.TextFile(aptKey, string(key), "0644"),
		hostfs.TextFile(aptSource, fmt.Sprintf("%sdeb [signed-by=%s] %s /\n", heading, aptKey, address), "0644"))
	return append(redact.Changes(changes), runner.Change{Summary: "refresh the package index", Apply: func(ctx context.Context, h runner.Writer) error {
		// One broken source fails an update that still helps, so what is on offer afterwards decides.
		update, err := egress.Proxied(ctx, h.Reader, packages.Apt.Command("update"))
		if err != nil {
			return err
		}
		result, err := h.Exec(ctx, update)
		if failure := runner.ExitError(update, result); err == nil && failure != nil {
			h.Warn("%v", failure)
		}
		return err
	}}), err
}
