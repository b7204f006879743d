package facts

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

var platform = collector{
	names: "platform architecture kernel kernel_version machine machine_id system python python_version", minimal: true,
	files: "/etc/machine-id /proc/self/maps",
	// Without an entry in /etc/hosts, finding the full name may ask a DNS server that is not there.
	script: `part uname; uname -snrvm
in_hosts_file() {
	read -r node </proc/sys/kernel/hostname || return
	while read -r database first rest && [ "$database" != hosts: ]; do :; done </etc/nsswitch.conf
	[ "$first" = files ] || return
	lines=0
	while [ $((lines += 1)) -le 30 ] && read -r address name others; do
		case $address in *[!0-9.]*) continue ;; esac
		others=${others%%#*}
		case " $name $others " in *[' 	']"$node"[' 	']*) printf '%s\n' "$name"; return ;; esac
	done </etc/hosts
	return 1
}
part fqdn; in_hosts_file 2>/dev/null || if has timeout; then timeout 3 hostname -f; fi
part python; if command -v "$python"; then "$python" -V 2>&1; fi`,
	collect: func(r reading, facts *runner.Dict) {
		uname := strings.Fields(r["uname"])
		if len(uname) < 4 {
			return
		}
		node, machine := uname[1], uname[len(uname)-1]
		fqdn, architecture := cmp.Or(r.text("fqdn"), node), machine
		if !strings.Contains(fqdn, ".") {
			fqdn = node
		}
		if len(machine) == 4 && machine[0] == 'i' && machine[2:] == "86" {
			architecture = "i386"
		}
		hostname, _, _ := strings.Cut(node, ".")
		_, domain, _ := strings.Cut(fqdn, ".")
		_, version, _ := strings.Cut(r.text("uname"), " "+uname[2]+" ")
		bits := userspaceBits(r, machine)
		set(facts, "system", uname[0], "kernel", uname[2], "kernel_version", strings.TrimSpace(strings.TrimSuffix(version, machine)),
			"machine", machine, "architecture", architecture, "userspace_bits", bits,
			"nodename", node, "hostname", hostname, "fqdn", fqdn, "domain", domain)
		if architecture == "x86_64" || architecture == "i386" {
			facts.Set("userspace_architecture", map[string]string{"64": "x86_64", "32": "i386"}[bits])
		}
		if id := r.text("/etc/machine-id"); id != "" {
			facts.Set("machine_id", id)
		}
		collectPython(r, facts)
	},
}

// The program's path, and then as in "Python 3.13.0rc1".
var pythonAnswer = regexp.MustCompile(`^(.+)\nPython ((\d+)\.(\d+)\.(\d+)(?:(a|b|rc)(\d+))?)`)

func collectPython(r reading, facts *runner.Dict) {
	m := pythonAnswer.FindStringSubmatch(r["python"])
	if m == nil {
		return
	}
	level := map[string]string{"": "final", "a": "alpha", "b": "beta", "rc": "candidate"}[m[6]]
	major, minor, micro, serial := number(m[3]), number(m[4]), number(m[5]), number(m[7])
	set(facts, "python_version", m[2], "python", value.NewDict("executable", m[1], "version_info", []any{major, minor, micro, level, serial},
		"version", value.NewDict("major", major, "minor", minor, "micro", micro, "releaselevel", level, "serial", serial)))
}

// userspaceBits goes by the address of a program's stack, since a 64-bit kernel may run 32-bit programs.
func userspaceBits(r reading, machine string) string {
	wide := strings.Contains(machine, "64")
	for _, row := range r.rows("/proc/self/maps") {
		if row[len(row)-1] == "[stack]" {
			wide = strings.Index(row[0], "-") > 8
		}
	}
	if wide {
		return "64"
	}
	return "32"
}

var user = collector{
	names:   "user user_dir user_gecos user_gid user_id user_shell user_uid real_user_id effective_user_id effective_group_ids",
	minimal: true,
	script: `part passwd
uid=; [ -r /proc/self/status ] && while read -r key real uid rest && [ "$key" != Uid: ]; do :; done </proc/self/status
if [ "$uid" = 0 ] && IFS= read -r entry </etc/passwd && [ "${entry#root:x:0:}" != "$entry" ]; then
	printf '%s\n' "$entry"
else
	uid=$(id -u)
	getent passwd "$uid" || grep "^[^:]*:[^:]*:$uid:" /etc/passwd || echo "$(id -un):x:$uid:$(id -g)::$HOME:$SHELL"
fi`,
	collect: func(r reading, facts *runner.Dict) {
		line, _, _ := strings.Cut(r["passwd"], "\n")
		if entry := strings.Split(line, ":"); len(entry) == 7 {
			uid, gid := number(entry[2]), number(entry[3])
			set(facts, "user_id", entry[0], "user_uid", uid, "user_gid", gid, "user_gecos", entry[4], "user_dir", entry[5],
				"user_shell", entry[6], "real_user_id", uid, "effective_user_id", uid, "real_group_id", gid, "effective_group_id", gid)
		}
	},
}

var environment = collector{
	names: "env", minimal: true,
	script: `part env; env -0 || env | tr '\n' '\000'`,
	collect: func(r reading, facts *runner.Dict) {
		env := &runner.Dict{}
		for entry := range strings.SplitSeq(r["env"], "\x00") {
			if name, text, ok := strings.Cut(entry, "="); ok {
				env.Set(name, text)
			}
		}
		facts.Set("env", env)
	},
}

var dateTime = collector{
	names: "date_time", minimal: true,
	script: `part date; date '+%s %z %Z %W %N'`,
	collect: func(r reading, facts *runner.Dict) {
		words := strings.Fields(r["date"])
		if len(words) < 4 {
			return
		}
		zone, err := time.Parse("-0700", words[1])
		if err != nil {
			return
		}
		nanoseconds, _ := strconv.ParseInt(after(words[3:], words[3]), 10, 64) // not every date knows %N
		now := time.Unix(int64(number(words[0])), nanoseconds).In(zone.Location())
		facts.Set("date_time", value.NewDict(
			"year", now.Format("2006"), "month", now.Format("01"), "day", now.Format("02"),
			"hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"),
			"weekday", now.Weekday().String(), "weekday_number", strconv.Itoa(int(now.Weekday())), "weeknumber", words[3],
			"epoch", words[0], "epoch_int", words[0], "date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
			"iso8601", now.UTC().Format(time.RFC3339), "iso8601_micro", now.UTC().Format("2006-01-02T15:04:05.000000Z"),
			"iso8601_basic", fmt.Sprintf("%s%06d", now.Format("20060102T150405"), now.Nanosecond()/1000),
			"iso8601_basic_short", now.Format("20060102T150405"), "tz", words[2], "tz_offset", words[1]))
	},
}

var cmdline = collector{
	names: "cmdline", minimal: true, files: "/proc/cmdline",
	collect: func(r reading, facts *runner.Dict) {
		last, all, seen := &runner.Dict{}, &runner.Dict{}, map[string][]any{}
		for word := range strings.FieldsSeq(r["/proc/cmdline"]) {
			var v any = true
			name, text, ok := strings.Cut(word, "=")
			if ok {
				v = text
			}
			last.Set(name, v)
			if seen[name] = append(seen[name], v); len(seen[name]) > 1 {
				v = seen[name]
			}
			all.Set(name, v)
		}
		set(facts, "cmdline", last, "proc_cmdline", all)
	},
}

var security = collector{
	names: "selinux apparmor fips", minimal: true,
	files:  "/sys/fs/selinux/enforce /sys/fs/selinux/policyvers /etc/selinux/config /proc/sys/crypto/fips_enabled",
	script: `part apparmor; if [ -d /sys/kernel/security/apparmor ]; then echo enabled; else echo disabled; fi`,
	collect: func(r reading, facts *runner.Dict) {
		selinux := value.NewDict("status", "disabled")
		if enforce := r.text("/sys/fs/selinux/enforce"); enforce != "" {
			config := r.pairs("/etc/selinux/config", "=")
			set(selinux, "status", "enabled", "mode", map[string]string{"0": "permissive", "1": "enforcing"}[enforce],
				"config_mode", config["SELINUX"], "type", config["SELINUXTYPE"], "policyvers", number(r["/sys/fs/selinux/policyvers"]))
		}
		set(facts, "selinux", selinux, "apparmor", value.NewDict("status", r.text("apparmor")),
			"fips", r.text("/proc/sys/crypto/fips_enabled") == "1")
	},
}
