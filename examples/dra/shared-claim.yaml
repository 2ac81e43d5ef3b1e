# Two pods share one slice: they run on one node, with the same compute units and 8 GiB between them.
# The size is given as parameters here, which have the units of amd.com/gpumem and amd.com/gpucores.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: shared
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.amd.com
    config:
      - opaque:
          driver: gpu.amd.com
          parameters:
            apiVersion: amvgpu.io/v1alpha1
            kind: Slice
            gpumem: 8192  # MiB
            gpucores: 25  # percent
---
apiVersion: v1
kind: Pod
metadata:
  name: first
spec:
  resourceClaims:
    - name: gpu
      resourceClaimName: shared
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, total, stream, malloc=3000, hold]
      resources:
        claims:
          - name: gpu
---
apiVersion: v1
kind: Pod
metadata:
  name: second
spec:
  resourceClaims:
    - name: gpu
      resourceClaimName: shared
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, total, stream, malloc=3000, hold]
      resources:
        claims:
          - name: gpu
