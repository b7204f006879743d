package kubeadm

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// joinToken is a bootstrap token for one node. It expires by itself if a run dies before removing it.
type joinToken struct {
	id, secret, description string
	life                    time.Duration
}

func (n *node) tokenDescription() string { return "runner: sets up " + n.self.Name }

func (n *node) newToken(h runner.Reader) *joinToken {
	random := strings.ToLower(rand.Text())
	// It must last through kubeadm's checks and then the join, each of which may take the whole timeout.
	token := &joinToken{id: random[:6], secret: random[6:22], description: n.tokenDescription(), life: 2 * n.args.Timeout}
	h.Secret(token.secret)
	return token
}

func (t *joinToken) String() string { return t.id + "." + t.secret }

func (t *joinToken) create(ctx context.Context, api *kubeapi.Client) error {
	_, err := api.CoreV1().Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + t.id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": t.id, "token-secret": t.secret, "description": t.description,
			"expiration":                     time.Now().Add(t.life).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true",
			"auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
		},
	}, metav1.CreateOptions{})
	return kubeapi.Explain(err, "create a join token")
}

// removeTokens deletes this node's tokens, also those of earlier runs, and even if this one was cancelled.
func (n *node) removeTokens(ctx context.Context, api *kubeapi.Client) error {
	return runner.Until(context.WithoutCancel(ctx), min(n.args.Timeout, time.Minute), "the join token to be removed", func(ctx context.Context) error {
		secrets := api.CoreV1().Secrets(metav1.NamespaceSystem)
		tokens, err := secrets.List(ctx, metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeBootstrapToken)})
		if err != nil {
			return err
		}
		for _, token := range tokens.Items {
			if string(token.Data["description"]) != n.tokenDescription() {
				continue
			}
			if err := kubeapi.Deleted(secrets.Delete(ctx, token.Name, metav1.DeleteOptions{})); err != nil {
				return err
			}
		}
		return nil
	})
}
