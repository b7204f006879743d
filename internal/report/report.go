// Package report turns a run's events into output: text for people, JSON lines for programs.
package report

import "example.com/runner/internal/event"

// Reporter is one way to show a run. It is safe for concurrent use.
type Reporter interface {
	Event(event.Event)
	// Pause leaves the terminal to a prompt until resume is called. Events wait meanwhile.
	Pause() (resume func())
	// Close writes what is still held, and returns the first error in writing.
	Close() error
}
