#!/bin/sh
# Takes kube-vip's Lease with the pod's kubeconfig, and holds the address while the Lease is its own.
# It never takes over from another server.
# shellcheck disable=SC2154 # the pod's environment
api() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://kubernetes:$port" --namespace "$cp_namespace" --cache-dir /dev/shm "$@"; }
holder() { api get lease "$vip_leasename" --output 'jsonpath={.spec.holderIdentity}'; }
trap 'ip address del "$address/$vip_subnet" dev "$vip_interface"; exit' TERM
until name=$(holder); do
	printf '{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "%s"}, "spec": {"holderIdentity": "%s"}}' "$vip_leasename" "$vip_nodename" |
		api create --validate=false --filename - || sleep 3
done
[ "$name" != "$vip_nodename" ] || ip address add "$address/$vip_subnet" dev "$vip_interface"
sleep 2147483647 &
wait
