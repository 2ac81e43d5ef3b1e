# Two model servers, each on a slice. vLLM sizes its cache by the memory that HIP reports, which is
# the slice's. The tests run this with another image and command: vLLM itself needs a real GPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  replicas: 2
  selector:
    matchLabels: {app: vllm}
  template:
    metadata:
      labels: {app: vllm}
    spec:
      containers:
        - name: main
          image: rocm/vllm
          command: [vllm, serve, Qwen/Qwen2.5-7B-Instruct, --gpu-memory-utilization=0.9]
          ports:
            - {name: http, containerPort: 8000}
          resources:
            limits:
              amd.com/gpu: 1
              amd.com/gpumem-percentage: 25  # of what the card offers: about 48 GiB of an MI300X
              amd.com/gpucores: 25
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
