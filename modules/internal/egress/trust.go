package egress

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// readAuthorities takes only certificates, so that a key in the same file stays on this machine.
func readAuthorities(h runner.Reader, files []string) ([]string, error) {
	var all []string
	for _, file := range files {
		rest, err := h.ReadFile(h.PlaybookPath(file))
		if err != nil {
			return nil, fmt.Errorf("node_ca_files: %w", err)
		}
		before := len(all)
		for {
			var block *pem.Block
			if block, rest = pem.Decode(rest); block == nil {
				break
			} else if block.Type != "CERTIFICATE" {
				continue
			}
			if _, err := x509.ParseCertificate(block.Bytes); err != nil {
				return nil, fmt.Errorf("node_ca_files: %s: %w", file, err)
			}
			all = append(all, string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})))
		}
		if len(all) == before {
			return nil, runner.Hint(fmt.Errorf("node_ca_files: %s holds no certificate", file), "give it in PEM, which starts with -----BEGIN CERTIFICATE-----")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), nil
}

// pendingName is in the folder of anchors until the system's own list has been made from them.
const pendingName = ".runner-pending"

// It prints the folder of anchors, the program that reads it, and our files there.
const storeScript = `for store in /usr/local/share/ca-certificates:update-ca-certificates /etc/pki/ca-trust/source/anchors:update-ca-trust \
	/etc/pki/trust/anchors:update-ca-certificates /etc/ca-certificates/trust-source/anchors:update-ca-trust; do
	command -v "${store#*:}" >/dev/null && cd "${store%:*}" 2>/dev/null || continue
	echo "${store%:*}" "${store#*:}"
	for file in runner-ca-*.crt ` + pendingName + `; do
		case $file in runner-ca-*[!0-9a-f]*.crt) continue ;; esac
		[ ! -f "$file" ] || echo "$file"
	done
	break
done`

// PlanTrust makes the host trust these authorities, and no others that we gave it earlier.
func (s Settings) PlanTrust(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	listing, err := h.Output(ctx, "sh", "-c", storeScript)
	words := strings.Fields(listing)
	if err != nil || len(words) < 2 && len(s.Authorities) == 0 {
		return nil, err
	} else if len(words) < 2 {
		return nil, runner.Hint(errors.New("the host has no store of certificate authorities for node_ca_files"), "install its package ca-certificates")
	}
	folder, update, present := words[0]+"/", words[1], words[2:]
	wanted := map[string]hostfs.Want{}
	for _, certificate := range s.Authorities {
		name := "runner-ca-" + hostfs.SHA256.Sum(certificate)[:16] + ".crt"
		wanted[name] = hostfs.TextFile(folder+name, certificate, "0644")
	}
	for _, name := range present {
		if wanted[name] == nil && name != pendingName {
			wanted[name] = hostfs.Absent{Path: folder + name}
		}
	}
	var wants []hostfs.Want
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		wants = append(wants, wanted[name])
	}
	var changes []runner.Change
	if len(wants) > 0 {
		changes, err = hostfs.Ensure(ctx, h, wants...)
	}
	if err != nil || len(changes) == 0 && !slices.Contains(present, pendingName) {
		return nil, err
	}
	return []runner.Change{{Summary: "update the trusted certificate authorities in " + words[0], Apply: func(ctx context.Context, h runner.Writer) error {
		if err := h.Run(ctx, "touch", "--", folder+pendingName); err != nil {
			return err
		}
		if err := steps.Apply(ctx, h, changes...); err != nil {
			return err
		}
		return h.Do(ctx, runner.Command{Script: `"$1" && rm -f -- "$2"`, Args: []string{update, folder + pendingName}})
	}}}, nil
}
