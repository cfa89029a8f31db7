# One retraining on a Ray cluster that KubeRay makes for it, and deletes afterwards.
# The Secret `gozero` holds GOZERO_ROOT and the S3 credentials.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: gozero-retrain
spec:
  entrypoint: gozero run /opt/gozero/jobs/retrain.yaml
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 86400
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {disable-usage-stats: "true"}
      template:
        spec:
          securityContext: &unprivileged {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: head
              image: gozero:0.2.1
              env:
                - {name: GOZERO_DEVICE, value: cuda}
                - {name: GOZERO_ROOT, valueFrom: {secretKeyRef: {name: gozero, key: GOZERO_ROOT}}}
              envFrom: [{secretRef: {name: gozero}}]
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            securityContext: *unprivileged
            containers:
              - name: worker
                image: gozero:0.2.1
                envFrom: [{secretRef: {name: gozero}}]
                resources:
                  requests: {cpu: "4", memory: 16Gi}
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
