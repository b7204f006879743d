package kubeapi

import (
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

var (
	// ErrNoCluster means that every server was asked, and none has been set up.
	ErrNoCluster = errors.New("there is no cluster yet")
	// ErrDown means that servers were set up, but none of them serves the API now.
	ErrDown = errors.New("no server's Kubernetes API is ready")
)

// Awaited reports whether installing or starting the servers would fix err.
func Awaited(err error) bool { return errors.Is(err, ErrNoCluster) || errors.Is(err, ErrDown) }

// Defer is a module's answer when it cannot connect: deferred if err is Awaited, else a failure.
func Defer(err error) (runner.Plan, error) {
	if Awaited(err) {
		return runner.Plan{Deferred: err}, nil
	}
	return runner.Plan{}, err
}

// Explain says which request failed, and what to do about a refusal or a lost connection.
func Explain(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	what := fmt.Sprintf(format, args...)
	_, lost := errors.AsType[*url.Error](err)
	switch {
	case Refused(err) && diag.HintOf(err) != "": // explained already
	case apierrors.IsForbidden(err):
		return runner.Hint(fmt.Errorf("%s: denied (403): %w", what, err), "use an account that has this right, such as the cluster's administrator")
	case apierrors.IsUnauthorized(err):
		return runner.Hint(fmt.Errorf("%s: credentials rejected (401): %w", what, err), "check that they belong to this cluster and have not expired")
	case lost:
		return runner.Hint(fmt.Errorf("%s: the Kubernetes API did not answer: %w", what, err), "run this again when a server is up")
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Found wraps a Get: it turns a 404, and nothing else, into a nil object.
func Found[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object, nil
}

// Deleted wraps a Delete: what is not there is deleted already.
func Deleted(err error) error { return utilerrors.FilterOut(err, apierrors.IsNotFound) }

// WhileWaiting is Explain for a probe of runner.Until. A server that answers that it is busy gets
// more time; a refusal or a lost connection, which has already tried every server, ends the wait.
func WhileWaiting(err error, format string, args ...any) error {
	explained := Explain(err, format, args...)
	if apierrors.IsNotFound(err) || Busy(err) {
		return explained
	}
	return runner.Permanent(explained)
}

// Busy reports whether a server answered that it cannot do this now.
func Busy(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

// Refused reports whether the API turned down our credentials or our rights.
func Refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }
