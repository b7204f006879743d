package rollout

import (
	"errors"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// retryable reports whether a request may work later. In a rollout, servers come and go.
func retryable(err error) bool {
	_, lost := errors.AsType[*url.Error](err)
	return lost || kubeapi.Busy(err) || apierrors.IsConflict(err)
}

// outage is a failed request that counts as kubeapi.ErrDown.
type outage struct{ error }

func (o outage) Unwrap() error        { return o.error }
func (o outage) Is(target error) bool { return target == kubeapi.ErrDown }

// asOutage is for an API that may have gone down since the run first reached it.
func asOutage(err error) error {
	if retryable(err) {
		return outage{err}
	}
	return err
}

func explainOutage(err error, format string, args ...any) error {
	return asOutage(kubeapi.Explain(err, format, args...))
}

// retryOutage is kubeapi.Explain for a probe of runner.Until that is to outlast an outage, and nothing else.
func retryOutage(err error, format string, args ...any) error {
	if retryable(err) {
		return kubeapi.Explain(err, format, args...)
	}
	return runner.Permanent(kubeapi.Explain(err, format, args...))
}
