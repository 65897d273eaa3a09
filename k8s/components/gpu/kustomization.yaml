# Runs the neural backbones on NVIDIA GPUs, one for each replica. Needs the device plugin, and a driver for CUDA 13.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: Deployment, name: backbone-inference|trainer}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        # A surge would wait for a spare GPU.
        strategy:
          rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: fieldcast
                image: fieldcast-gpu
                env:
                  # Fail, rather than fall back to the CPU unnoticed.
                  - name: FIELDCAST_DEVICE
                    value: cuda
                resources:
                  requests: {memory: 4Gi}
                  limits: {memory: 8Gi, nvidia.com/gpu: 1}
