# MicroK8s keeps kubelet's folder in its snap. The chart needs `microk8s enable rbac` to confine
# the plugin.
dp:
  kubeletDir: /var/snap/microk8s/common/var/lib/kubelet
  stateDir: /var/snap/microk8s/common/var/lib/amvgpu
