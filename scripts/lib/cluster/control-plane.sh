# shellcheck shell=bash
# etcd, the API server, the controller manager and the default scheduler.

# start_api_server [OPTION...]
start_api_server() {
  openssl ecparam -name prime256v1 -genkey -noout -out pki/accounts.key
  identity admin /O=system:masters/CN=admin
  identity apiserver /O=system:masters/CN=apiserver
  identity controller-manager /CN=system:kube-controller-manager
  identity scheduler /CN=system:kube-scheduler

  start etcd etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  # With aggregator routing, webhooks are called at their pods' addresses.
  start_kubernetes apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --bind-address "$API_IP" --advertise-address "$API_IP" --secure-port 443 \
    --service-cluster-ip-range 10.96.0.0/16 --enable-aggregator-routing --allow-privileged \
    --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction \
    --client-ca-file pki/ca.crt --tls-cert-file pki/apiserver.crt --tls-private-key-file pki/apiserver.key \
    --kubelet-client-certificate pki/apiserver.crt --kubelet-client-key pki/apiserver.key \
    --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file pki/accounts.key --service-account-signing-key-file pki/accounts.key "$@"
  await "the API server" kubectl get --raw /readyz
}

# start_control_plane [OPTION...]: the options are the API server's.
start_control_plane() {
  start_api_server "$@"
  start_kubernetes controller-manager kube-controller-manager --kubeconfig controller-manager.kubeconfig \
    --leader-elect=false --secure-port 0 --use-service-account-credentials \
    --service-account-private-key-file pki/accounts.key --root-ca-file pki/ca.crt \
    --flex-volume-plugin-dir /run/flexvolume
  start_kubernetes scheduler kube-scheduler --kubeconfig scheduler.kubeconfig --leader-elect=false --secure-port 0
}
