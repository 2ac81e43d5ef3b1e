# As for k3s. With the CIS profile, also let the namespace have privileged pods:
#   kubectl label namespace amvgpu-system pod-security.kubernetes.io/enforce=privileged
dp:
  kubeletDir: /var/lib/kubelet
  devicePluginDir: /var/lib/kubelet/device-plugins
