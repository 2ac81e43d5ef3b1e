# A whole card for one container, with no hook and no limits. It works in every mode.
apiVersion: v1
kind: Pod
metadata:
  name: whole-gpu
  annotations:
    amvgpu.io/use-partition: spx  # without this, the pod could also get a partition
spec:
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, hold]
      resources:
        limits:
          amd.com/gpu: 1
