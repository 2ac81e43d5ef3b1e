# Three pods that start together, in the project's zone. It needs Kubeflow's training operator, and:
#   kubectl label node NODE amvgpu.io/zone=training
apiVersion: v1
kind: Namespace
metadata: {name: research}
---
apiVersion: amvgpu.io/v1alpha1
kind: Project
metadata: {name: research}
spec:
  quota: {gpus: 3}
  zones: [training]
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, namespace: research}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &trainer
        spec:
          containers:
            - name: pytorch
              image: rocm/pytorch
              command: [torchrun, /workspace/train.py]
              resources:
                limits: {amd.com/gpu: 1}
    Worker:
      replicas: 2
      template: *trainer
