package web

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/runner/modules/internal/kernel"
	"example.com/runner/runner"
)

// tcpStates has the codes that /proc/net/tcp uses.
var tcpStates = map[string]string{
	"ESTABLISHED": "01", "SYN_SENT": "02", "SYN_RECV": "03", "FIN_WAIT1": "04", "FIN_WAIT2": "05",
	"TIME_WAIT": "06", "CLOSE_WAIT": "08", "LAST_ACK": "09", "CLOSING": "0B",
}

func (w waiter) drained(ctx context.Context) error {
	own, err := w.resolve(ctx, w.Host)
	if err != nil {
		return err
	}
	excluded, err := w.resolve(ctx, w.ExcludeHosts...)
	if err != nil {
		return err
	}
	table, err := w.h.Output(ctx, "sh", "-c", "cat /proc/net/tcp && { [ ! -e /proc/net/tcp6 ] || cat /proc/net/tcp6; }")
	if err != nil {
		return runner.Permanent(err)
	}
	if count := w.countConnections(table, own, excluded); count > 0 {
		return fmt.Errorf("%d connection(s) remain", count)
	}
	return nil
}

// resolve finds addresses as the host does.
func (w waiter) resolve(ctx context.Context, names ...string) (addresses []netip.Addr, err error) {
	for _, name := range names {
		found := strings.Trim(name, "[]")
		if _, err := netip.ParseAddr(found); err != nil {
			if found, err = w.h.Output(ctx, "getent", "ahosts", "--", name); err != nil {
				return nil, runner.Permanent(fmt.Errorf("find the address of %s: %w", name, err))
			}
		}
		for word := range strings.FieldsSeq(found) {
			if address, err := netip.ParseAddr(word); err == nil {
				addresses = append(addresses, address.Unmap())
			}
		}
	}
	return addresses, nil
}

func (a waitArgs) countConnections(table string, own, excluded []netip.Addr) (count int) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 4 || !slices.ContainsFunc(a.ActiveStates, func(state string) bool { return tcpStates[state] == fields[3] }) {
			continue
		}
		local, peer := kernel.SocketAddress(fields[1]), kernel.SocketAddress(fields[2])
		ours := slices.ContainsFunc(own, func(address netip.Addr) bool { return address.IsUnspecified() || address == local.Addr() })
		if ours && int(local.Port()) == a.Port && !slices.Contains(excluded, peer.Addr()) {
			count++
		}
	}
	return count
}
