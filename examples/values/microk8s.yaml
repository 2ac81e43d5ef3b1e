# MicroK8s keeps kubelet's directory in its snap. Run `microk8s enable rbac`, or the chart cannot
# limit the plugin's permissions.
dp:
  kubeletDir: /var/snap/microk8s/common/var/lib/kubelet
  stateDir: /var/snap/microk8s/common/var/lib/amvgpu
  runtimeSocket: /var/snap/microk8s/common/run/containerd.sock
