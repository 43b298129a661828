# The name and port at which Kong and the template publisher already look for the notification service.
apiVersion: v1
kind: Service
metadata:
  name: ddm-notification-service
  labels: {stage: cut-over}
spec:
  selector: {app.kubernetes.io/name: visnyk, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8080, targetPort: http}
