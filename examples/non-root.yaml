# A slice under the restricted Pod Security Standard.
apiVersion: v1
kind: Pod
metadata:
  name: non-root
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    supplementalGroups: [109]  # the node's render group; `kubectl amvgpu doctor` prints it
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: main
      image: localhost/hip-probe:1  # on real GPUs, any ROCm image
      command: [probe, count, total, stream, hold]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      resources:
        limits:
          amd.com/gpu: 1
          amd.com/gpumem: 4096
          amd.com/gpucores: 10
