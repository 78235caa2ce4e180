apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: dashboard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: dashboard}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: doggedly
          args: [serve, --host, 0.0.0.0, --port, "8780"]
          envFrom:
            - configMapRef: {name: doggedly}
            - secretRef: {name: doggedly}
          env:
            # A secret of its own, as agents can read what their worker has.
            - name: DOGGEDLY_WEB_TOKEN
              valueFrom:
                secretKeyRef: {name: doggedly-dashboard, key: token}
          ports:
            - {name: http, containerPort: 8780}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  selector: {app.kubernetes.io/name: doggedly, app.kubernetes.io/component: dashboard}
  ports:
    - {name: http, port: 8780, targetPort: http}
