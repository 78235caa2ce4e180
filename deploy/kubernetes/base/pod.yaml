# What every pod has in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add a variable for each service, among those that Doggedly and Temporal read.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: doggedly
          image: doggedly
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /home/doggedly}
            - {name: tmp, mountPath: /tmp}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
