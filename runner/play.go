package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/internal/event"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/pending"
	"example.com/runner/runner/internal/playbook"
)

// playRun is a play while it runs.
type playRun struct {
	*run
	play *playbook.Play
	name string
	// all are the play's hosts, and batch those whose turn it is.
	all, batch []*host
	vars       *batchVars
	handlers   handlerTable
	lastTask   string
	// playID and notifiers are for pending handlers.
	playID    string
	notifiers []*playbook.Task

	roleDefaults, roleVars       *value.Dict
	maxFailPercentage            *float64
	forceHandlers, keepsHandlers bool
	quiet                        bool
	ended                        bool // by meta: end_play
	// started is the run's, which a free play must keep for each host.
	started  bool
	roles    []*playbook.Role // those in use so far
	strategy playbook.Strategy
	free     *freeSchedule // nil while the hosts keep in step
}

func (r *run) playName(play *playbook.Play, pattern string) string {
	if play.Name == nil {
		return pattern
	}
	return displayName(play.Name, r.staticScope(play, &play.Context, nil).env())
}

// runPlay returns an error only for a play that cannot start.
func (r *run) runPlay(ctx context.Context, play *playbook.Play) error {
	if err := r.askPrompts(ctx, play); err != nil {
		return err
	}
	if err := r.loader.RereadVarsFiles(play); err != nil {
		return err
	}
	pattern, names, err := r.playHosts(play)
	if err != nil {
		return err
	}
	p := &playRun{run: r, play: play, name: r.playName(play, pattern), forceHandlers: r.ForceHandlers, keepsHandlers: true,
		started: r.started, roles: play.Used, strategy: playbook.Strategy(r.Config.Strategy)}
	defer func() { r.started = p.started }()
	env := r.staticScope(play, &play.Context, nil).env()
	if err := errors.Join(evalSetting(env, play.Strategy, &p.strategy), evalSetting(env, play.ForceHandlers, &p.forceHandlers),
		evalSetting(env, play.MaxFailPercentage, &p.maxFailPercentage), evalSetting(env, play.PendingHandlers, &p.keepsHandlers),
		evalSetting(env, play.Quiet, &p.quiet)); err != nil {
		return err
	}
	p.roleDefaults, p.roleVars = &play.RoleDefaults, &play.RoleVars
	p.handlers.add(r, play, play.Handlers)
	p.playID = r.playID(play)
	p.noteNotifiers(slices.Concat(play.Sections[:]...))
	for _, name := range names {
		h := r.host(name)
		h.hostPlayState = hostPlayState{fileVars: play.StaticVars(), notified: map[string]bool{}, rolesRun: map[string]bool{},
			handlerVars: map[string][]*value.Dict{}, debts: map[*pending.Entry]debt{}, resumedBy: map[*pending.Entry]resumption{}}
		p.all = append(p.all, h)
	}
	batches, err := r.batches(play, hostsWhere(p.all, (*host).active))
	if err != nil {
		return err
	}
	if len(batches) == 0 {
		p.emit(Event{Kind: event.PlayStart, Play: p.name})
	}
	for i, batch := range batches {
		if p.ended {
			break
		}
		if r.stopped || ctx.Err() != nil {
			if r.postponed.stop == nil { // which lists them itself
				p.notice("not attempted: %s", listed(slices.Concat(batches[i:]...)))
			}
			break
		}
		p.batch = r.hostsNamed(batch)
		p.runBatch(ctx)
		for _, h := range p.batch {
			h.ended = false // later batches see it among the play's hosts again
		}
	}
	readmit(p.all)
	return nil
}

func (p *playRun) runBatch(ctx context.Context) {
	p.refreshVars()
	p.emit(Event{Kind: event.PlayStart, Play: p.name, Hosts: hostNames(p.batch), Quiet: p.quiet})
	p.readVarsFiles(true)
	p.gatherFacts(ctx)
	p.readVarsFiles(false)
	if p.strategy == playbook.Free || p.strategy == playbook.HostPinned {
		p.runFreely(ctx, p.strategy == playbook.HostPinned)
	} else {
		p.runSections(ctx, p.batch)
	}
	p.resumeAll(ctx)
	p.flushHandlers(ctx, p.batch, frame{})
	if p.forceHandlers {
		p.despiteFailure(p.batch, func() { p.flushHandlers(ctx, p.batch, frame{}) })
	}
	for _, h := range p.batch {
		p.resume(h, p.handlers.list, debtUnseen) // so that the recap knows whose they are, if the host failed early
	}
	if unfinished := hostsWhere(p.batch, (*host).active); ctx.Err() != nil && len(unfinished) > 0 {
		p.notice("%s is unfinished on %s; the last task started was %q", p.name, listed(hostNames(unfinished)), p.lastTask)
	}
	if len(hostsWhere(p.batch, func(h *host) bool { return !h.lost })) == 0 || p.postponed.stop != nil {
		p.stopped = true
	}
}

func (p *playRun) runSections(ctx context.Context, hosts []*host) {
	for _, section := range p.play.Sections {
		p.runTasks(ctx, section, hosts, frame{})
		p.flushHandlers(ctx, hosts, frame{})
	}
}

func (p *playRun) gatherFacts(ctx context.Context) {
	if p.play.Gather == nil || !p.selects(p.play.Gather) {
		return
	}
	gather, hosts := true, p.batch
	if p.Config.Gathering == "smart" {
		hosts = hostsWhere(hosts, func(h *host) bool { return !h.gathered || h.facts.get().Len() == 0 })
	}
	if err := evalSetting(p.scope(&p.play.Context, p.batch[0]).env(), p.play.GatherFacts, &gather); err != nil {
		p.failAll(p.play.Gather, p.batch, err, frame{})
	} else if gather && len(hosts) > 0 {
		p.runTask(ctx, p.play.Gather, hosts, frame{})
		for _, h := range hosts {
			h.gathered = true
		}
	}
}

// readVarsFiles reads the vars_files whose names depend on the host. A name may need facts.
func (p *playRun) readVarsFiles(beforeFacts bool) {
	if value.Literal(settingValues(p.play.VarsFiles)) {
		return
	}
	for _, h := range hostsWhere(p.batch, (*host).active) {
		h.fileVars = &value.Dict{}
		for _, entry := range p.play.VarsFiles {
			vars, err := p.loader.VarsFile(p.play, entry, p.scope(&p.play.Context, h).env())
			h.fileVars.Update(vars)
			if err != nil && (!beforeFacts || !template.IsUndefined(err)) {
				p.failAll(&playbook.Task{Context: p.play.Context, Name: "vars_files", Pos: entry.Pos}, []*host{h}, err, frame{})
				break
			}
		}
	}
}

func settingValues(settings []playbook.Setting) []any {
	values := make([]any, len(settings))
	for i, setting := range settings {
		values[i] = setting.Value
	}
	return values
}

func (p *playRun) scope(context *playbook.Context, h *host) *scope {
	return &scope{run: p.run, play: p.play, context: context, host: h, batch: p.vars, roles: p.roles,
		roleDefaults: p.roleDefaults, roleVars: p.roleVars, fileVars: h.fileVars, includeVars: h.includeVars}
}

func (p *playRun) refreshVars() {
	out := func(h *host) bool { return h.lost || h.ended || h.pardoned }
	vars := &batchVars{playName: p.name, batch: value.From(hostNames(slices.DeleteFunc(slices.Clone(p.batch), out))).([]any)}
	if p.vars != nil {
		vars.all = p.vars.all
	} else {
		vars.all = value.From(hostNames(p.all)).([]any)
	}
	if vars.left = vars.all; slices.ContainsFunc(p.all, out) {
		vars.left = make([]any, 0, len(p.all))
		for i, h := range p.all {
			if !out(h) {
				vars.left = append(vars.left, vars.all[i])
			}
		}
	}
	p.vars = vars
	if p.free != nil {
		p.free.vars = p.vars
	}
}

func (p *playRun) notice(format string, args ...any) {
	p.emit(Event{Kind: event.Notice, Play: p.name, Message: fmt.Sprintf(format, args...)})
}

// listed shortens a long list of names.
func listed(names []string) string {
	if len(names) > 20 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:20], ", "), len(names)-20)
	}
	return strings.Join(names, ", ")
}
