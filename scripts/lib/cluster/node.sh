# shellcheck shell=bash
# containerd and kubelet, kept away from the machine's own files and settings.

# Makes private everything that kubelet, containerd or a hostPath volume writes to. The simulator
# has replaced /dev and /sys already.
isolate_node() {
  local folder setting
  mount -t tmpfs tmpfs /run # with /var/run/cdi
  hostname "$NODE"

  for folder in /etc /opt /usr/local /var/lib; do
    mkdir -p "fs/upper$folder" "fs/work$folder"
    mount -t overlay overlay -o "lowerdir=$folder,upperdir=$PWD/fs/upper$folder,workdir=$PWD/fs/work$folder" "$folder"
  done
  # Empty, in case the machine is a node itself.
  for folder in /var/lib/{kubelet,cni,amvgpu} /var/log /etc/cdi; do
    mkdir -p "fs$folder" "$folder"
    mount --bind "fs$folder" "$folder"
  done
  mount -t tmpfs -o size=128m,mode=755 tmpfs /var/lib/amvgpu # a disk that the soak can fill

  # Machine-wide settings become read-only, with plain files in place of those that kubelet sets,
  # and of the id that a reboot changes.
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes},random/boot_id}; do
    cat "/proc/sys/$setting" >"fs/${setting##*/}"
    mount --bind "fs/${setting##*/}" "/proc/sys/$setting"
  done
  mount --make-rshared / # for mountPropagation; the tie to the machine's mounts is already cut
}

# Gives every container the simulator's /sys, with the real one at /sys/.real.
write_base_spec() {
  ctr oci spec | jq 'del(.process.rlimits) | .mounts |= map(
    if .type == "sysfs"
    then {destination, source: "/sys", type: "bind", options: ["bind", "ro"]}, .destination = "/sys/.real"
    else . end)' >base-spec.json
}

start_containerd() {
  mkdir cni
  cat >cni/pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "$POD_SUBNET"}}]}
EOF
  cat >containerd.toml <<EOF
version = 2
root = "$PWD/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/busybox:1"
  restrict_oom_score_adj = true # works without CAP_SYS_RESOURCE
  disable_apparmor = true       # loads no profile into the machine's kernel
  enable_cdi = true
  cni = {bin_dir = "$TOOLS/node/usr/lib/cni", conf_dir = "$PWD/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  base_runtime_spec = "$PWD/base-spec.json"
EOF
  # ctr asks a running containerd for the default spec, and containerd reads ours only as it starts.
  echo '{}' >base-spec.json
  start containerd containerd --config containerd.toml
  await containerd ctr version
  write_base_spec
  cluster-restart containerd
  await containerd ctr version
}

import_images() {
  local name
  for name in busybox amvgpu "kube-scheduler-$KUBERNETES_VERSION" hip-probe; do
    ctr --namespace k8s.io images import "$BUILD/images/$name.tar" >>log/images.log
  done
}

start_kubelet() {
  identity "$NODE" "/O=system:nodes/CN=system:node:$NODE" "$NODE_IP"
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $NODE_IP
tlsCertFile: pki/$NODE.crt
tlsPrivateKeyFile: pki/$NODE.key
authentication: {x509: {clientCAFile: pki/ca.crt}}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: $(</proc/self/oom_score_adj)
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [10.96.0.10]                # nothing answers there, but every pod would get a warning
volumePluginDir: /run/flexvolume
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100        # an image cannot be pulled again
EOF
  await "the API server" kubectl get --raw /readyz # or kubelet would back off
  start_kubernetes kubelet kubelet --config kubelet.yaml --kubeconfig "$NODE.kubeconfig" --node-ip "$NODE_IP"
}
