# A ClusterQueue with a quota of one device's CUs, and a Job whose two half-card pods fill it.
# It needs the Helm value coordinator.kueue.enabled=true.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: experiments}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [amd.com/total-gpucores]
      flavors:
        - name: any
          resources:
            - {name: amd.com/total-gpucores, nominalQuota: 100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: experiments, namespace: default}
spec: {clusterQueue: experiments}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: default
  labels: {kueue.x-k8s.io/queue-name: experiments}
spec:
  parallelism: 2
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: localhost/hip-probe:1  # on real GPUs, any ROCm image
          command: [probe, total, stream]
          resources:
            limits: {amd.com/gpu: 1, amd.com/gpumem: 8192, amd.com/gpucores: 50}
