# k0s moves kubelet's root directory. The directory for device plugin sockets does not move.
dp:
  kubeletDir: /var/lib/k0s/kubelet
  runtimeSocket: /run/k0s/containerd.sock
