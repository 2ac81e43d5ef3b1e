# Half of each of two cards, which must be linked by XGMI.
apiVersion: v1
kind: Pod
metadata:
  name: several-gpus
  annotations:
    amd.com/link-bind: "true"
spec:
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, hold]
      resources:
        limits:
          amd.com/gpu: 2
          amd.com/gpumem-percentage: 50
          amd.com/gpucores: 50
