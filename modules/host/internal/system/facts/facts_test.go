package facts

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

func wantFacts(t *testing.T, r reading, want map[string]string) {
	t.Helper()
	facts := Subset{collectors: collectors}.collect(r)
	for path, text := range want {
		var v any = facts
		for key := range strings.SplitSeq(path, ".") {
			d, _ := v.(*runner.Dict)
			v, _ = d.Get(key)
		}
		if got := value.Text(v); got != text {
			t.Errorf("%s: got %q, want %q", path, got, text)
		}
	}
}

func TestRocky(t *testing.T) {
	wantFacts(t, reading{
		"/etc/os-release":         "NAME=\"Rocky Linux\"\nVERSION=\"9.4 (Blue Onyx)\"\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"\n",
		"uname":                   "Linux r1.lab.example 5.14.0-427.el9.aarch64 #1 SMP Tue Apr 30 18:22:29 UTC 2024 aarch64\n",
		"/sys/fs/selinux/enforce": "1\n", "/etc/selinux/config": "# SELINUX= can take\nSELINUX=enforcing\nSELINUXTYPE=targeted\n",
	}, map[string]string{
		"distribution": "Rocky", "os_family": "RedHat", "distribution_version": "9.4", "distribution_major_version": "9",
		"distribution_release": "Blue Onyx", "hostname": "r1", "domain": "lab.example", "architecture": "aarch64", "userspace_bits": "64",
		"kernel": "5.14.0-427.el9.aarch64", "selinux.mode": "enforcing", "selinux.type": "targeted", "lsb": "{}",
	})
}

func TestRaspberryPiOSWith32BitPrograms(t *testing.T) {
	wantFacts(t, reading{
		"/etc/os-release": "ID=raspbian\nID_LIKE=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm\n", "/etc/debian_version": "12.5\n",
		"uname": "Linux pi 6.6.20+rpt-rpi-v8 #1 SMP aarch64\n", "/proc/self/maps": "00010000-00035000 r-xp 00000000 b3:02 1530 /usr/bin/grep\nffc6e000-ffc8f000 rw-p 00000000 00:00 0 [stack]\n",
		"lsb": "Distributor ID:\tRaspbian\nDescription:\tRaspbian GNU/Linux 12 (bookworm)\nRelease:\t12\nCodename:\tbookworm\n",
	}, map[string]string{"distribution": "Debian", "distribution_version": "12.5", "userspace_bits": "32", "lsb.id": "Raspbian", "lsb.major_release": "12"})
}

func TestUbuntuAndADerivative(t *testing.T) {
	wantFacts(t, reading{
		"/etc/os-release": "ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION=\"24.04 LTS (Noble Numbat)\"\nVERSION_CODENAME=noble\n", "/etc/debian_version": "trixie/sid\n",
		"/etc/lsb-release": "DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE=24.04\n", "date": "1720000000 +0200 CEST 27 089000000\n",
	}, map[string]string{"distribution": "Ubuntu", "os_family": "Debian", "distribution_version": "24.04", "distribution_release": "noble", "lsb.id": "Ubuntu",
		"date_time.time": "11:46:40", "date_time.iso8601_micro": "2024-07-03T09:46:40.089000Z"})
	wantFacts(t, reading{"/etc/os-release": "NAME=Novel\nID=novel\nID_LIKE=\"other rhel\"\n"}, map[string]string{"distribution": "Novel", "os_family": "RedHat"})
}

// Ansible gave these on a host with these distributions' release files.
func TestReleaseFiles(t *testing.T) {
	for _, c := range [][4]string{
		{"ID=ubuntu\nVERSION_CODENAME=noble", "", "Debian", "noble"},
		{"ID=rocky\nVERSION=\"9.4 (Blue Onyx)\"", "/etc/redhat-release", "RedHat", "Blue Onyx"},
		{"NAME=\"CentOS Stream\"\nID=centos", "/etc/centos-release", "CentOS", "Stream"}, {"ID=ol", "/etc/oracle-release", "OracleLinux", "NA"},
		{"ID=amzn", "", "Amazon", "NA"}, {"ID=opensuse-leap\nVERSION_ID=15.6", "", "SUSE", "6"}, {"NAME=Novel\nID=novel", "", "NA", "NA"},
	} {
		wantFacts(t, reading{"/etc/os-release": c[0], "release": c[1]}, map[string]string{"distribution_file_variety": c[2], "distribution_release": c[3]})
	}
}

func TestAMappedMountHasItsUUID(t *testing.T) {
	list := mounts(reading{"mounts": "/dev/mapper/vg-root / ext4 rw 0 0\n", "/sys/block/dm-0/dm/name": "vg-root\n",
		"links": "lrwxrwxrwx 1 root root 10 Jan 1 00:00 /dev/disk/by-uuid/1234 -> ../../dm-0\n"})
	if uuid, _ := list[0].(*runner.Dict).Get("uuid"); uuid != "1234" {
		t.Errorf("got %v", uuid)
	}
}

func TestLocalFactsAsEditorsSaveThem(t *testing.T) {
	output := "/a.fact\x000\x00\ufeff{\"x\": 1}\r\x00/b.fact\x000\x00\ufeff[s]\r\nx=1\r\x00/c.fact\x000\x00hunter2\x00"
	var warned string
	got := value.Repr(parseLocal(runner.Result{Stdout: output}, func(format string, args ...any) { warned += fmt.Sprintf(format, args...) }))
	if !strings.HasPrefix(got, "{'a': {'x': 1}, 'b': {'s': {'x': '1'}}, 'c': ") || !strings.Contains(warned, "/c.fact:1") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s, with the warning %s", got, warned)
	}
}

func TestUsableProcessors(t *testing.T) {
	wantFacts(t, reading{"/sys/devices/system/cpu/online": "0-5,8\n", "/proc/self/status": "Name:\tgrep\nCpus_allowed_list:\t1,4-127\n"},
		map[string]string{"processor_nproc": "4"})
}

func TestNetwork(t *testing.T) {
	wantFacts(t, reading{
		"ip": "1: lo: <LOOPBACK,UP> mtu 65536 state UNKNOWN \\ link/loopback 00:00:00:00:00:00\n" +
			"2: br-lan@if7: <BROADCAST,UP> mtu 9000 state UP \\ link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff\n3: tun0: <UP> mtu 1280 state UNKNOWN \\ link/none\n" +
			"1: lo inet 127.0.0.1/8 scope host lo\n2: br-lan inet 192.0.2.50/32 scope global br-lan\n" +
			"2: br-lan inet 192.0.2.11/24 brd 192.0.2.255 scope global br-lan\n2: br-lan inet6 2001:db8::b/64 scope global\n3: tun0 inet 10.8.0.2 peer 10.8.0.1/32 scope global tun0\n" +
			"8.8.8.8 via 192.0.2.1 dev br-lan src 192.0.2.11 uid 0 \\    cache\n",
	}, map[string]string{
		"default_ipv4.address": "192.0.2.11", "default_ipv4.gateway": "192.0.2.1", "default_ipv4.network": "192.0.2.0", "default_ipv4.mtu": "9000",
		"default_ipv6": "{}", "all_ipv4_addresses": "['192.0.2.50', '192.0.2.11', '10.8.0.2']", "all_ipv6_addresses": "['2001:db8::b']",
		"interfaces": "['lo', 'br-lan', 'tun0']", "br_lan.macaddress": "02:00:00:00:00:01", "tun0.type": "tunnel",
	})
}

func TestAVariableCannotForgeASection(t *testing.T) {
	r := parseReading("\x00\x00env\nA=1\nuname\nLinux\x00B=\x00\x00\x00files\n/etc/x:a:b\n/etc/x:c\n\x00\x00end\n")
	wantFacts(t, r, map[string]string{"env.A": "1\nuname\nLinux", "system": "None"})
	if r["/etc/x"] != "a:b\nc\n" {
		t.Errorf("got %q", r)
	}
}

func TestSelect(t *testing.T) {
	for terms, want := range map[string]string{
		"all": "platform hardware network", "!all": "platform", "min": "platform", "network": "platform network", "all,!hardware": "platform network",
		"!all,!min,default_ipv4": "network", "!all,!min": "", "!min,kernel": "platform", "!hardware": "platform",
	} {
		subset, err := Select(strings.Split(terms, ","))
		var got []string
		for _, c := range subset.collectors {
			if name := strings.Fields(c.names)[0]; strings.Contains("platform hardware network", name) {
				got = append(got, name)
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v; want %s", terms, got, err, want)
		}
	}
	if _, err := Select([]string{"nets"}); err == nil {
		t.Error("an unknown subset was accepted")
	}
}
