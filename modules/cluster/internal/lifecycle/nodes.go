package lifecycle

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/joining"
	"example.com/runner/modules/cluster/internal/kubeapi"
)

// passwordSecrets finds the hash by which k3s and RKE2 turn away another host of the same name.
func passwordSecrets(ctx context.Context, api *kubeapi.Client, node string) (found []string, err error) {
	for _, d := range cluster.Distributions() {
		name := joining.PasswordSecret(d, node)
		if name == node {
			continue
		}
		secret, err := kubeapi.Found(api.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
		if err != nil {
			return nil, kubeapi.Explain(err, "read the Secret %s", name)
		} else if secret != nil {
			found = append(found, name)
		}
	}
	return found, nil
}

func forgetPassword(ctx context.Context, api *kubeapi.Client, node string) error {
	names, err := passwordSecrets(ctx, api, node)
	for _, name := range names {
		if err := kubeapi.Deleted(api.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, name, metav1.DeleteOptions{})); err != nil {
			return kubeapi.Explain(err, "delete the Secret %s", name)
		}
	}
	return err
}

// forgetNode succeeds once the Node is gone, which a finalizer may delay.
func forgetNode(ctx context.Context, api *kubeapi.Client, name string) error {
	if err := kubeapi.Deleted(api.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{})); err != nil {
		return kubeapi.Explain(err, "delete the Node %s", name)
	}
	held, err := kubeapi.Found(api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return kubeapi.Explain(err, "read the Node %s", name)
	} else if held != nil {
		return fmt.Errorf("the Node %s is held by the finalizers %v", name, held.Finalizers)
	}
	return forgetPassword(ctx, api, name)
}
