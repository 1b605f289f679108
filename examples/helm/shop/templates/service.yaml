apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: shop
  ports:
    - port: {{ .Values.port }}
      targetPort: http
