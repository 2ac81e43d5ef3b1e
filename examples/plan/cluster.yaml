# A node with two cards, and what runs on it. For a real cluster: kubectl get nodes,pods -A -o yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  annotations:
    hami.io/node-amd-register: |
      [{"id": "a", "type": "AMD Instinct MI300X", "devmem": 196592, "devcore": 304, "count": 10, "health": true},
       {"id": "b", "type": "AMD Instinct MI300X", "devmem": 196592, "devcore": 304, "count": 10, "health": true}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: batch}
spec:
  replicas: 3
  selector: {matchLabels: {app: batch}}
  template:
    metadata: {labels: {app: batch}}
    spec:
      containers:
        - name: main
          image: rocm/pytorch
          resources:
            limits: {amd.com/gpu: 1, amd.com/gpumem: 90000, amd.com/gpucores: 50}
