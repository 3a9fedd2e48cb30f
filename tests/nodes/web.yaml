apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      automountServiceAccountToken: false
      volumes:
      - {name: log, hostPath: {path: /var/log}}
      containers:
      - name: web
        image: localhost/busybox:latest
        imagePullPolicy: Never
        command: [sh, -c]
        args: ["trap 'hostname >>/log/sigterm; exit 0' TERM; httpd -f -h /etc & wait"]
        volumeMounts:
        - {name: log, mountPath: /log}
        readinessProbe:
          httpGet: {path: /hostname, port: 80}
          periodSeconds: 5
          timeoutSeconds: 10
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: default}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: web}
