# k0s moves kubelet's root folder. The folder for device plugins stays where it is on any node.
dp:
  kubeletDir: /var/lib/k0s/kubelet
