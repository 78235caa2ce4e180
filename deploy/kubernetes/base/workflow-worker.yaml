apiVersion: apps/v1
kind: Deployment
metadata:
  name: workflow-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: workflow-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: workflow-worker}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: doggedly
          args: [worker, --role, workflow]
          envFrom:
            - configMapRef: {name: doggedly}
            - secretRef: {name: doggedly}
          env:
            - {name: DOGGEDLY_HEALTH_PORT, value: "8081"}
          ports:
            - {name: http, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
