package kernel

import (
	"maps"
	"testing"

	"example.com/runner/runner"
)

func TestParameterPath(t *testing.T) {
	for name, want := range map[string]string{
		"net.ipv4.ip_forward":            "/proc/sys/net/ipv4/ip_forward",
		"net.ipv6.conf.eth0/5.accept_ra": "/proc/sys/net/ipv6/conf/eth0.5/accept_ra",
		"net/ipv6/conf/eth0.5/accept_ra": "/proc/sys/net/ipv6/conf/eth0.5/accept_ra",
	} {
		if got := ParameterPath(name); got != want || CheckParameterName(name) != nil {
			t.Errorf("%s: got %s, %v", name, got, CheckParameterName(name))
		}
	}
	for _, name := range []string{"", "net/../../../etc/passwd", "net.//.//.etc", "a=1", "a\nb", "-p", "net.*"} {
		if CheckParameterName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestValue(t *testing.T) {
	for arg, want := range map[any]Value{true: "1", "off": "0", 0: "0", 262144: "262144", "1\t2\n3": "1 2 3", "bbr": "bbr"} {
		var got Value
		if err := got.DecodeArg(arg); err != nil || got != want {
			t.Errorf("%#v: got %q, %v", arg, got, err)
		}
	}
}

func TestParseParameters(t *testing.T) {
	got, err := ParseParameters(runner.Result{Stdout: "= 1 2 \nmissing\n= \n"}, "pair", "gone", "empty")
	if want := (map[string]Value{"pair": "1 2", "empty": ""}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ParseParameters(runner.Result{Exit: 1, Stderr: "Permission denied"}, "secret"); err == nil {
		t.Error("an unreadable parameter was taken for a missing one")
	}
}

func TestSocketAddress(t *testing.T) {
	for text, want := range map[string]string{"0100007F:1F90": "127.0.0.1:8080",
		"0000000000000000FFFF00000B0200C0:0016": "192.0.2.11:22", "B80D0120000000000000000001000000:0050": "[2001:db8::1]:80"} {
		if got := SocketAddress(text).String(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}
