# Values for JupyterHub's own chart (zero-to-jupyterhub), so that notebooks get slices.
scheduling:
  # JupyterHub's scheduler does not book GPUs, so amvgpu rejects GPU pods that name it. To keep it
  # for notebooks without a GPU, leave it on and add its name, RELEASE-user-scheduler, to amvgpu's
  # coordinator.acceptSchedulerNames.
  userScheduler:
    enabled: false

singleuser:
  # The privileged init container of cloudMetadata.blockWithIptables has no GPU, so it is allowed.
  profileList:
    - display_name: No GPU
      default: true
    - display_name: A slice with 16 GiB
      kubespawner_override:
        extra_resource_limits:
          amd.com/gpu: "1"
          amd.com/gpumem: "16384"
          amd.com/gpucores: "10"
    - display_name: A whole GPU
      kubespawner_override:
        extra_resource_limits:
          amd.com/gpu: "1"
