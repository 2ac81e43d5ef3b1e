# A slice for each pod, from a template: 16 GiB of a GPU's memory and 72 of its compute units.
# The examples in this folder need the Helm value delivery=dra, and no feature gate.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: slice
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.amd.com
            capacity:
              requests:
                memory: 16Gi
                computeUnits: "72"
---
apiVersion: v1
kind: Pod
metadata:
  name: slice
spec:
  resourceClaims:
    - name: gpu
      resourceClaimTemplateName: slice
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, total, stream, malloc=12000, malloc=12000, hold]
      resources:
        claims:
          - name: gpu
