# Two whole GPUs with at least 128 GiB each, on the same NUMA node.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-gpus
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.amd.com
            count: 2
            selectors:
              - cel:
                  expression: device.capacity["gpu.amd.com"].memory.compareTo(quantity("128Gi")) >= 0
      constraints:
        - matchAttribute: gpu.amd.com/numaNode
---
apiVersion: v1
kind: Pod
metadata:
  name: two-gpus
spec:
  resourceClaims:
    - name: gpus
      resourceClaimTemplateName: two-gpus
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, hold]
      resources:
        claims:
          - name: gpus
