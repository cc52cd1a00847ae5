# Takes 200m of the 300m CPU in queue.yaml, for ten minutes.
apiVersion: batch/v1
kind: Job
metadata:
  name: first
  namespace: kueue-board-sample
  labels:
    kueue.x-k8s.io/queue-name: sample
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sleep
          image: busybox:1.37
          command: [sleep, "600"]
          resources:
            requests: {cpu: 100m, memory: 16Mi}
---
# Waits until the first has finished.
apiVersion: batch/v1
kind: Job
metadata:
  name: second
  namespace: kueue-board-sample
  labels:
    kueue.x-k8s.io/queue-name: sample
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sleep
          image: busybox:1.37
          command: [sleep, "600"]
          resources:
            requests: {cpu: 100m, memory: 16Mi}
---
# Can never start: it asks for more than the whole quota.
apiVersion: batch/v1
kind: Job
metadata:
  name: too-big
  namespace: kueue-board-sample
  labels:
    kueue.x-k8s.io/queue-name: sample
spec:
  suspend: true
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sleep
          image: busybox:1.37
          command: [sleep, "600"]
          resources:
            requests: {cpu: 100m, memory: 16Mi}
---
# Names a LocalQueue that does not exist.
apiVersion: batch/v1
kind: Job
metadata:
  name: typo
  namespace: kueue-board-sample
  labels:
    kueue.x-k8s.io/queue-name: smaple
spec:
  suspend: true
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: sleep
          image: busybox:1.37
          command: [sleep, "600"]
          resources:
            requests: {cpu: 100m, memory: 16Mi}
