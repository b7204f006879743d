package helm

import (
	"log/slog"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/runner/modules/cluster/internal/kubeapi"
)

// Helm offers only globals for these.
var setUpHelm = sync.OnceFunc(func() {
	// Parts of it write through the default loggers, to the terminal.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// With the helm command's name, either of us can upgrade what the other installed.
	kube.ManagedFieldsManager = "helm"
})

// configuration is built by hand, because Helm's usual way reads KUBECONFIG and HELM_* variables.
func (r *Release) configuration() (*action.Configuration, error) {
	setUpHelm()
	config := action.NewConfiguration()
	return config, config.Init(clientGetter{r.client, r.client.Catalog(), r.Namespace}, r.Namespace, "secret")
}

// clientGetter hands Helm the run's client.
type clientGetter struct {
	client    *kubeapi.Client
	catalog   kubeapi.Catalog
	namespace string
}

func (g clientGetter) ToRESTConfig() (*rest.Config, error)    { return g.client.RESTConfig(), nil }
func (g clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.catalog.Mapper, nil }

func (g clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.catalog.Discovery, nil
}

// ToRawKubeConfigLoader is asked only for the namespace.
func (g clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: g.namespace}})
}
