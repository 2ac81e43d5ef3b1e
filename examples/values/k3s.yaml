# k3s uses kubelet's usual directory. If it runs with --kubelet-arg=root-dir=DIR, put DIR here.
# The directory for device plugin sockets does not move.
dp:
  kubeletDir: /var/lib/kubelet
  runtimeSocket: /run/k3s/containerd/containerd.sock
