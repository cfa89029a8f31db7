# The weekly cycle in one pod, with Ray embedded. It needs no operator.
# The Secret `gozero` holds GOZERO_ROOT and the S3 credentials.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: gozero-retrain
spec:
  schedule: 0 3 * * 0
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A retry resumes. A refused model is refused again at once.
      backoffLimit: 2
      activeDeadlineSeconds: 86400
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: gozero
              image: gozero:0.2.1
              command: [gozero, run, /opt/gozero/jobs/retrain.yaml]
              # Without it, the results would stay in the pod, and be lost.
              env:
                - {name: GOZERO_ROOT, valueFrom: {secretKeyRef: {name: gozero, key: GOZERO_ROOT}}}
              envFrom: [{secretRef: {name: gozero}}]
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: [{name: shared-memory, mountPath: /dev/shm}]
          volumes:
            - name: shared-memory
              emptyDir: {medium: Memory}
