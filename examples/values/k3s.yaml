# k3s keeps kubelet's usual folder. If it runs with --kubelet-arg=root-dir=DIR, give DIR here:
# kubelet's sockets for device plugins stay where they are.
dp:
  kubeletDir: /var/lib/kubelet
