package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/internal/cmdline"
	"example.com/runner/internal/value"
)

// setting is one key of k3s with all its values, and the variable of k3s-ansible that has the last.
type setting struct {
	key, from string
	values    []string
}

func (s setting) last() string { return s.values[len(s.values)-1] }

func (s setting) on() bool {
	on, _ := strconv.ParseBool(s.last()) // k3s would not start with anything else
	return on
}

func (s setting) items() []any {
	return value.From(strings.FieldsFunc(strings.Join(s.values, ","), func(r rune) bool { return r == ',' || r == ' ' })).([]any)
}

var longFlags = map[string]string{"c": "config", "d": "data-dir", "i": "node-ip", "l": "log", "o": "write-kubeconfig", "s": "server", "t": "token",
	"kube-controller-arg": "kube-controller-manager-arg", "kube-cloud-controller-arg": "kube-cloud-controller-manager-arg"}

var flagName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func takesDashes(flag string) bool {
	return strings.HasSuffix(flag, "-arg") || secretName.MatchString(cmp.Or(longFlags[flag], flag))
}

// settings reads the host's configuration file and then its flags, as k3s does.
func (h hostVariables) settings(role string) (all []setting) {
	add := func(from, key, text string) {
		at := slices.IndexFunc(all, func(s setting) bool { return s.key == key })
		if at < 0 {
			at, all = len(all), append(all, setting{key: key})
		}
		all[at].from, all[at].values = from, append(slices.DeleteFunc(all[at].values, func(earlier string) bool { return earlier == text }), text)
	}
	file, arguments := role+"_config_yaml", "extra_"+role+"_args"
	for key, v := range h.mapping(file).All() {
		for _, item := range asList(v) {
			if mode, isNumber := item.(int); isNumber && key == "write-kubeconfig-mode" && mode < 600 {
				h.omit(file, "write-kubeconfig-mode in "+file, "without quotes, its leading 0 made it another number; "+staysOnHosts)
				continue
			}
			switch item.(type) {
			case nil:
			case []any, *value.Dict:
				h.omit(file, value.Text(key)+" in "+file, "its value is neither text nor a list of texts")
			default:
				add(file, strings.TrimSuffix(value.Text(key), "+"), scalarText(item))
			}
		}
	}
	// The added word goes missing behind a quote that is never closed.
	words := cmdline.Split(h.text(arguments) + " " + role)
	flags, others := cmdline.Flags(words[:max(len(words)-1, 0)], takesDashes)
	if len(words) == 0 || words[len(words)-1] != role || slices.ContainsFunc(others, func(word string) bool { return word != role }) ||
		slices.ContainsFunc(flags, func(flag cmdline.Flag) bool { return !flagName.MatchString(flag.Name) }) {
		h.omit(arguments, arguments, "it has an open quote, a malformed flag, or a word that belongs to no flag")
		return all
	}
	for _, flag := range flags {
		add(arguments, cmp.Or(longFlags[flag.Name], flag.Name), flag.Value)
	}
	return all
}

// placeSettings gives each setting to the variable that is there for it, and the rest to server_config or agent_config.
func (h hostVariables) placeSettings(own *host) {
	role := "agent"
	if own.isServer {
		role = "server"
	}
	settings := h.settings(role)
	isOn := func(key string) bool {
		return slices.ContainsFunc(settings, func(s setting) bool { return s.key == key && s.on() })
	}
	etcdOnly := isOn("disable-apiserver") && isOn("disable-controller-manager") && isOn("disable-scheduler")
	for _, s := range settings {
		omit := func(why string) { h.omit(s.from, s.key+" in "+s.from, why) }
		forAll := func(name string, v any) {
			if earlier, has := h.c.vars.Get(name); has && name != "cni" && !value.Equal(earlier, v) {
				omit("it differs between the servers, and the first one's is used")
			} else {
				h.c.vars.Set(name, v)
			}
		}
		switch variable := strings.ReplaceAll(s.key, "-", "_"); {
		case s.key == "cluster-cidr" || s.key == "service-cidr":
			forAll(variable, strings.Join(s.values, ","))
		case s.key == "flannel-backend" && s.last() == "none":
			if forAll("cni", "none"); !isOn("disable-network-policy") {
				h.c.note("cni: none also sets disable-network-policy, which the servers lack, so the first run restarts them.")
			}
		case s.key == "disable-kube-proxy":
			forAll("cilium_kube_proxy_replacement", s.on())
		case s.key == "embedded-registry" && s.on() && inner(h.mapping("registries_config_yaml").Clone(), "mirrors").Len() == 0:
			omit("it does nothing without mirrors in registries_config_yaml; " + staysOnHosts)
		case s.key == "embedded-registry":
			forAll(variable, s.on())
		case s.key == "disable" || s.key == "tls-san":
			own.vars.Set(variable, s.items())
		case s.key == "secrets-encryption":
			own.vars.Set(variable, s.on())
		case s.key == "node-name" && isOn("with-node-id"):
			omit("with-node-id adds to it; set node_name to the Node's whole name")
		case s.key == "node-name" || s.key == "data-dir":
			own.vars.Set(variable, s.last())
		case s.key == "node-ip":
			own.vars.Set(variable, strings.Join(s.values, ","))
		case s.key == "token":
			own.vars.Set("cluster_token", s.last())
		case s.key == "disable-etcd" && s.on():
			own.vars.Set("server_role", "control-plane")
		case etcdOnly && slices.Contains([]string{"disable-apiserver", "disable-controller-manager", "disable-scheduler"}, s.key):
			own.vars.Set("server_role", "etcd")
		case s.key == "server" || s.key == "token-file" || strings.HasPrefix(s.key, "cluster-init") || strings.HasPrefix(s.key, "cluster-reset"):
			omit("the hosts keep it; a node that you add finds its cluster and its token by asking the servers")
		case s.key == "with-node-id" || s.key == "config":
			omit(staysOnHosts)
		case len(s.values) > 1:
			inner(own.vars, role+"_config").Set(s.key, value.From(s.values))
		case s.last() == "true" || s.last() == "false":
			inner(own.vars, role+"_config").Set(s.key, s.on())
		default:
			inner(own.vars, role+"_config").Set(s.key, s.last())
		}
	}
}
