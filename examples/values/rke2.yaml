# RKE2 has the same paths as k3s. With the CIS profile, also allow privileged pods in the namespace:
#   kubectl label namespace amvgpu-system pod-security.kubernetes.io/enforce=privileged
dp:
  kubeletDir: /var/lib/kubelet
  devicePluginDir: /var/lib/kubelet/device-plugins
  runtimeSocket: /run/k3s/containerd/containerd.sock
