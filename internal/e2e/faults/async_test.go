package faults

import "testing"

func TestAnAsyncCommandOutlivesItsConnectionAndItsRun(t *testing.T) {
	s := newScene(t, `
- shell: touch /srv/work/started; until [ -e /srv/work/cut ]; do sleep 0.1; done; id -un
  async: 300
  register: job
  failed_when: job.stdout != 'root'
  when: afflicted
- shell: until [ -e /srv/work/over ]; do sleep 0.1; done; touch /srv/work/later
  async: 300
  poll: 0
  when: afflicted`)
	link := s.link()
	s.whenStarted(func() {
		link.Cut()
		_, _ = s.victim.Exec(nil, "touch /srv/work/cut") // the play fails without it
	})
	s.Site(t, "-e", `{"faulty": true}`).WantOK()
	s.wantFinished(s.victim)
	s.victim.Run(t, `! ls -d /tmp/runner-job.* && touch /srv/work/over`)
	s.victim.Eventually(t, patience, "test -e /srv/work/later")
}
