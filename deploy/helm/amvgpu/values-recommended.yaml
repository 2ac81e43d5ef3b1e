# What a new cluster should have. The defaults in values.yaml keep an upgrade's behaviour as it was.
#
#   helm install amvgpu deploy/helm/amvgpu -n amvgpu-system --create-namespace --wait \
#     -f deploy/helm/amvgpu/values-recommended.yaml

# The plugin then starts whatever level Pod Security enforces by default.
podSecurity:
  labelNamespace: true

dp:
  # A GPU node may have any taint, and a node without the plugin offers no GPU. This is for the
  # plugin alone: if every node is tainted, the coordinator needs coordinator.tolerations too.
  tolerations:
    - {operator: Exists}
  # The driver's own memory is not offered, so the last slice to fill gets all that it has booked.
  reservedMemory: auto
  # A queue's save area, up to 177 MiB, counts against the slice and not against the pod's RAM.
  queueSaveAreas: vram
  # Launchers can then pin their workers with CUDA_VISIBLE_DEVICES or any of its kin.
  visibleDevicesEnv: false

coordinator:
  # Teams share idle GPUs by weight, and a team that borrowed much yesterday gets less today.
  fairSharing:
    enabled: true
    halfLifeSeconds: 86400
