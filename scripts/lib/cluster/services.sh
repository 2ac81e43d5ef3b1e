# shellcheck shell=bash
# Running and awaiting the cluster's services. All of this works in $CLUSTER_DIR, or a node's folder.

API_IP=10.96.0.1 # also the "kubernetes" Service's address, so pods need no kube-proxy

# Both take the node's number.
address_of_node() { if (($1 == 1)); then echo "$API_IP"; else echo "10.97.0.$1"; fi; }
pod_subnet_of_node() { echo "10.244.$(($1 - 1)).0/24"; }

enter_cluster_folder() {
  mount -t tmpfs -o mode=700 tmpfs "$CLUSTER_DIR" # so that even kill -9 leaves no files
  cd "$CLUSTER_DIR" || exit
  mkdir log pki bin
  [[ -z ${CLUSTER_LOGS:-} ]] || mount --bind "$CLUSTER_LOGS" log
  ln -s "$ROOT/scripts/lib/cluster/restart" bin/cluster-restart
  ln -s "$ROOT/scripts/lib/cluster/reboot" bin/cluster-reboot
  ln -s "$ROOT/scripts/lib/cluster/cdi" bin/cluster-cdi
  ln -s "$ROOT/scripts/lib/cluster/on.py" bin/cluster-on
  certificate ca /CN=local-ca -addext keyUsage=critical,keyCertSign # which Python 3.13 insists on
  ip link set lo up
  ip address add "$API_IP/32" dev lo
  export KUBECONFIG=$PWD/admin.kubeconfig KUBECACHEDIR=$PWD/cache PATH=$PWD/bin:$PATH
  unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY CONTAINERD_ADDRESS
}

# start NAME PROGRAM ARGUMENT...: runs a service, and again whenever it exits. While the file
# powered-off exists, a node's own services stay down.
start() {
  # shellcheck disable=SC2016  # for the inner shell
  setsid --fork bash -c 'while :; do
    while [[ -e powered-off && $0 == @(kubelet|containerd) ]]; do sleep 0.2; done
    "$@" & echo $! >"$0.pid"; wait $! || sleep 1; done' "$@" >>"log/$1.log" 2>&1 </dev/null
}

# start_kubernetes NAME PROGRAM ARGUMENT...: the same, with the cluster's feature gates.
start_kubernetes() { start "$@" ${CLUSTER_FEATURE_GATES:+"--feature-gates=$CLUSTER_FEATURE_GATES"}; }

show_troubles() {
  kubectl get events --all-namespaces --field-selector type=Warning --request-timeout 5s || true
  find "$CLUSTER_DIR"/{log,fs/var/log/pods,node*/fs/var/log/pods} -name '*.log' -exec tail -n 3 {} + 2>/dev/null |
    cut -c-300 || true
} >&2

# await WHAT COMMAND...: retries until COMMAND succeeds.
await() {
  local output deadline=$((SECONDS + ${CLUSTER_TIMEOUT:-180}))
  until output=$("${@:2}" 2>&1); do
    if ((SECONDS > deadline)); then
      show_troubles
      die "gave up waiting for $1: $output"
    fi
    sleep 0.3
  done
}

# certificate NAME SUBJECT [OPTION...]: writes pki/NAME.key and pki/NAME.crt.
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
    -keyout "pki/$1.key" -out "pki/$1.crt" -subj "${@:2}" 2>>log/openssl.log
}

# identity NAME SUBJECT [ADDRESS]: a certificate for both ends of a connection, and NAME.kubeconfig.
identity() {
  certificate "$1" "$2" -CA pki/ca.crt -CAkey pki/ca.key -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:${3:-$API_IP},DNS:kubernetes.default.svc"
  install -m 600 /dev/stdin "$1.kubeconfig" <<EOF
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: $1}}]
clusters: [{name: local, cluster: {server: "https://$API_IP", certificate-authority: "$PWD/pki/ca.crt"}}]
users: [{name: $1, user: {client-certificate: "$PWD/pki/$1.crt", client-key: "$PWD/pki/$1.key"}}]
EOF
}
