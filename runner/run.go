package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/mask"
	"example.com/runner/internal/template"
	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/runner/internal/lookups"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// run is one call of Run.
type run struct {
	Options
	id        string
	modules   map[string]Module
	loader    *playbook.Loader
	plays     []*playbook.Play
	extraVars *value.Dict
	limit     string
	network   *transport.Network
	secrets   *mask.Masker
	shared    sharedValues
	recent    recentReadings

	hosts     sync.Map // name to *host
	groups    groupsCache
	hostvars  hostvarsCache
	leases    sync.Map // transport.Conn to *lease.Lease
	machines  machineTable
	owed      pending.Ledger
	jobs      jobTable
	changes   changeLog
	passwords lookups.Passwords
	parsed    lookups.Parsed
	stats     customStats
	hostOrder atomic.Pointer[HostOrder]
	postponed postponements
	bridged   sync.Map // the positions of the tasks that are known to go through the bridge
	// unstoppable outlasts an interrupt. It is for changes under way and for tidying up.
	unstoppable context.Context
	// interrupt stops new work. It is nil until the run has started.
	interrupt context.CancelCauseFunc

	emitting sync.Mutex
	warned   map[string]bool
	asking   sync.Mutex

	// started is false while --start-at-task skips, and stopped is true once no more plays may run.
	started, stopped bool
	stepper          stepper
}

// Run runs the playbooks. An error means that the run could not start, with every finding joined
// in it, or that ctx ended. Hosts that fail are in the summary.
func Run(ctx context.Context, options Options) (Summary, error) {
	r, err := load(options)
	if r != nil {
		defer r.loader.Catalog.Close()
	}
	if err == nil {
		err = r.checkPrompts()
	}
	if err != nil {
		return Summary{ExitStatus: exitUnreachable}, err
	}
	r.network = transport.NewNetwork(transport.Options{
		AcceptNewHostKeys: options.AcceptNewHostKeys,
		Ask:               r.asker(),
		Warn:              r.warn,
	})
	r.unstoppable = ctx
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	r.interrupt, r.jobs.ctx, r.jobs.leaving = interrupt, ctx, make(chan struct{})
	go func() {
		select {
		case <-options.Interrupt:
			interrupt(ErrInterrupted)
		case <-ctx.Done():
		}
	}()
	for i, play := range r.plays {
		if r.stopped || ctx.Err() != nil || err != nil {
			r.noticePlaysLeft(r.plays[i:])
			break
		}
		err = r.runPlay(ctx, play)
	}
	if !r.started && err == nil {
		err = fmt.Errorf("nothing was run: no host came to the task %q of --start-at-task", r.StartAtTask)
	}
	r.finishJobs()
	r.end(err != nil || ctx.Err() != nil)
	r.sweepRecords()
	r.releaseLocks()
	if closing := errors.Join(r.shared.close(), r.network.Close()); closing != nil {
		r.warn(fmt.Sprintf("closing connections: %v", closing))
	}
	r.showStats()
	r.noticePostponed()
	summary := r.summary()
	r.emit(Event{Kind: event.Recap, Totals: summary.Totals, Pending: r.stillOwed()})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		summary.ExitStatus = exitUnreachable
	}
	return summary, r.masked(err)
}

// ErrInterrupted ends a run whose Options.Interrupt was closed.
var ErrInterrupted = Hint(errors.New("interrupted"), "run the same command again to finish")

// heedInterrupt does not leave an interrupt to the goroutine that watches for it, which the next task could overtake.
func (r *run) heedInterrupt() {
	select {
	case <-r.Interrupt:
		if r.interrupt != nil {
			r.interrupt(ErrInterrupted)
		}
	default:
	}
}

func (r *run) noticePlaysLeft(plays []*playbook.Play) {
	var names []string
	for _, play := range plays {
		if pattern, hosts, err := r.playHosts(play); err == nil && len(hosts) > 0 {
			names = append(names, r.playName(play, pattern))
		}
	}
	if len(names) > 0 {
		r.emit(Event{Kind: event.Notice, Message: "plays not started: " + listed(names)})
	}
}

const (
	exitFailed      = 2
	exitPostponed   = 3
	exitUnreachable = 4
)

func (r *run) summary() Summary {
	var summary Summary
	r.hosts.Range(func(_, entry any) bool {
		h := entry.(*host)
		if h.totals != (Totals{Host: h.name}) {
			summary.Totals = append(summary.Totals, h.totals)
		}
		if h.unreachable {
			summary.ExitStatus = exitUnreachable
		} else if h.lost {
			summary.ExitStatus = max(summary.ExitStatus, exitFailed)
		}
		return true
	})
	if summary.ExitStatus == 0 && r.leftWork() {
		summary.ExitStatus = exitPostponed
	}
	slices.SortFunc(summary.Totals, func(a, b Totals) int { return strings.Compare(a.Host, b.Host) })
	return summary
}

// load reads and checks everything that needs no host.
func load(options Options) (*run, error) {
	if options.Inventory == nil || len(options.Playbooks) == 0 && options.adHoc == nil {
		return nil, errors.New("a run needs a playbook and an inventory")
	}
	r, err := newRun(options)
	if err != nil {
		return nil, err
	}
	if err = r.readPlaybooks(); err == nil {
		err = r.precheck()
	}
	if err == nil {
		err = r.nameWhatIsLacking()
	}
	return r, r.masked(err)
}

func newRun(options Options) (*run, error) {
	options.Check = options.Check || options.ReadOnly
	if options.Forks <= 0 {
		options.Forks = DefaultForks
	}
	if options.Vault == nil {
		options.Vault = &vault.Keyring{}
	}
	r := &run{Options: options, secrets: options.Vault.Masker(), id: strings.ToLower(rand.Text()[:12]), started: options.StartAtTask == "",
		modules: map[string]Module{}, warned: map[string]bool{}}
	r.passwords.Unsaved = options.Check
	r.secrets.Add(options.Password)
	r.secrets.Add(options.BecomePassword)
	r.loader = &playbook.Loader{Modules: map[string]playbook.Module{}, Lookups: lookupNames(),
		Reader: yamlfile.Reader{Warn: r.warn, Vault: r.Vault}, Root: configuredKeywords(r.Config),
		Catalog: newCatalog(r.Config), Lack: r.warnOfLack, BuiltInRoles: r.BuiltInRoles,
		RolesPath: r.Config.RolesPath, ExplicitGathering: r.Config.Gathering == "explicit", PrivateRoleVars: r.Config.PrivateRoleVars,
		StaticEnv: func(play *playbook.Play, context *playbook.Context) template.Env {
			return r.staticScope(play, context, nil).env()
		}}
	for _, module := range slices.Concat(engineModules(), options.Modules) {
		r.modules[module.name] = module
		for _, name := range append([]string{module.name}, module.aliases...) {
			r.loader.Modules[strings.TrimPrefix(name, "ansible.builtin.")] = playbook.Module{Name: module.name, Args: module.args}
		}
	}
	var err error
	if r.extraVars, err = parseExtraVars(options.ExtraVars, r.loader); err != nil {
		return nil, err
	}
	return r, nil
}

// readPlaybooks keeps the plays that it could read even with an error.
func (r *run) readPlaybooks() error {
	problems := []error{r.loadLimit(), r.readAdHoc()}
	for _, path := range r.Playbooks {
		plays, err := r.loader.Load(path)
		r.plays, problems = append(r.plays, plays...), append(problems, err)
	}
	for _, play := range r.plays {
		problems = append(problems, r.Inventory.AddVarsFolder(play.Dir))
	}
	for _, warning := range r.Inventory.Warnings() {
		r.warn(warning)
	}
	return distinct(problems...)
}

// asker is Options.Ask, one question at a time; nil without a terminal.
func (r *run) asker() func(context.Context, string, bool) (string, error) {
	if r.Ask == nil {
		return nil
	}
	return func(ctx context.Context, question string, secret bool) (string, error) {
		r.asking.Lock()
		defer r.asking.Unlock()
		defer r.recent.suspend()() // the operator may be at work on a host meanwhile
		answer, err := r.Ask(ctx, r.secrets.Text(question), secret)
		if secret {
			r.secrets.Add(answer)
		}
		return answer, err
	}
}

// configuredKeywords are the defaults that ansible.cfg gives to keywords.
func configuredKeywords(config ansiblecfg.Config) playbook.Context {
	ifSet := func(v any) *playbook.Setting {
		if v == "" || v == 0 || v == false {
			return nil
		}
		return &playbook.Setting{Value: v, Pos: diag.Pos{File: config.File}}
	}
	return playbook.Context{Connection: ifSet(config.Connection), Port: ifSet(config.Port), Timeout: ifSet(config.TaskTimeout),
		AnyErrorsFatal: ifSet(config.AnyErrorsFatal), NoLog: ifSet(config.NoLog)}
}
