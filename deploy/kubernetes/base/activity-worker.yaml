apiVersion: apps/v1
kind: Deployment
metadata:
  name: activity-worker
spec:
  # A new worker is ready before an old one hands its sessions over.
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: activity-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: activity-worker}
    spec:
      # Longer than DOGGEDLY_GRACE_SECONDS, in which the worker pushes a checkpoint of each session.
      terminationGracePeriodSeconds: 120
      containers:
        - name: doggedly
          args: [worker, --role, activity]
          envFrom:
            - secretRef: {name: doggedly-agents, optional: true}
            - configMapRef: {name: doggedly}
            - secretRef: {name: doggedly}
          env:
            - {name: DOGGEDLY_HEALTH_PORT, value: "8081"}
            - {name: DOGGEDLY_GRACE_SECONDS, value: "90"}
            - {name: DOGGEDLY_SLOTS, value: "4"}
          ports:
            - {name: http, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {memory: 8Gi}
