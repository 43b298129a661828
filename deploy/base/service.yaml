apiVersion: v1
kind: Service
metadata:
  name: visnyk
spec:
  selector: {app.kubernetes.io/name: visnyk, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8000, targetPort: http}
