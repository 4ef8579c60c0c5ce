# Three memcached nodes that an application finds by this URL, with `default` as their namespace:
#
#   memcached://_memcache._tcp.cache.default.svc.cluster.local?discover=srv
#
# `kubectl scale statefulset cache --replicas=4` then changes the fleet. memcached has no login here, so let only the
# application reach it. This manifest has not been run on a cluster.
apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  clusterIP: None
  # A pod that is not ready stays in the fleet, so only scaling changes it. Ringway notices a dead node by itself.
  publishNotReadyAddresses: true
  selector: { app: cache }
  ports:
    - { name: memcache, port: 11211 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  serviceName: cache
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: cache }
  template:
    metadata:
      labels: { app: cache }
    spec:
      containers:
        - name: memcached
          image: memcached:1.6
          args: ["--memory-limit=1024"]
          ports:
            - { name: memcache, containerPort: 11211 }
          readinessProbe:
            tcpSocket: { port: memcache }
