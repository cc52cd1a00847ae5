# Prometheus alert rules. docs/alerts.md has a runbook for each.
#
# Every replica exports the same figures, so each rule takes `max` across them, and keeps `cluster` for a Prometheus
# that holds several. A replica that has been stale for two minutes has no say: it would go on reporting what is over.
# Where Prometheus overrides honorLabels, as OpenShift's user-workload one does, the Workload's is exported_namespace.
# The chart's values replace each `for`, each severity, the runbooks' address, and two thresholds by their text.
groups:
  - name: kueue-board.kueue
    rules:
      # Kueue converts its objects for the API server, so its outage can make every replica stale. They then keep their say.
      - alert: KueueNotWorking
        expr: |
          (
            min by (cluster) (
              kueue_board_kueue_working
              unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
            )
            or min by (cluster) (kueue_board_kueue_working)
          ) == 0
        for: 0s # The metric has already waited for longer than a restart takes.
        labels:
          severity: critical
        annotations:
          summary: Kueue is down, or is up and not doing its work.
          description: No Job is queued, admitted or released. Run kueue-board check for the evidence and what to do.
          runbook: docs/alerts.md#kueuenotworking
          runbook_url: docs/alerts.md#kueuenotworking

  - name: kueue-board.workloads
    rules:
      # Someone chose to stop a queue, and KueueQueueLeftStopped gives that more time.
      # A Job in a loop goes from reason to reason, so a label for that would restart the timer.
      - alert: KueueJobStuck
        expr: |
          max by (cluster, namespace, exported_namespace) (
            sum without (reason) (kueue_board_stuck_jobs{reason!~"LocalQueueStopped|ClusterQueueStopped"})
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A Job is stuck, and a person must act.
          description: >-
            {{ $value }} in namespace {{ or $labels.exported_namespace $labels.namespace }} will not be helped by waiting.
          runbook: docs/alerts.md#kueuejobstuck
          runbook_url: docs/alerts.md#kueuejobstuck

      - alert: KueueWorkloadNeverStarts
        expr: |
          max by (cluster, cluster_queue, namespace, exported_namespace, local_queue, reason) (
            kueue_board_never_starting_workloads
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A Workload can never start as submitted.
          description: >-
            {{ $value }} in LocalQueue {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.local_queue }}
            cannot start, however much
            quota comes free: {{ $labels.reason }}.
          runbook: docs/alerts.md#kueueworkloadneverstarts
          runbook_url: docs/alerts.md#kueueworkloadneverstarts

      - alert: KueueWorkloadQueueMissing
        expr: |
          max by (cluster, cluster_queue, namespace, exported_namespace, local_queue, reason) (
            kueue_board_pending_workloads{reason=~"LocalQueueMissing|ClusterQueueMissing"}
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A Workload waits for a queue that does not exist.
          description: >-
            {{ $value }} in namespace {{ or $labels.exported_namespace $labels.namespace }}
            {{- with $labels.local_queue }}, LocalQueue {{ . }},{{ end }} cannot start: {{ $labels.reason }}
            {{- with $labels.cluster_queue }} ({{ . }}){{ end }}.
          runbook: docs/alerts.md#kueueworkloadqueuemissing
          runbook_url: docs/alerts.md#kueueworkloadqueuemissing

      - alert: KueueWorkloadWaitsLong
        expr: |
          max by (cluster, cluster_queue, namespace, exported_namespace, local_queue) (
            kueue_board_pending_oldest_startable_wait_seconds
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 12 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A Workload has waited too long.
          description: >-
            The longest wait in LocalQueue {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.local_queue }} is
            {{ $value | humanizeDuration }}.
          runbook: docs/alerts.md#kueueworkloadwaitslong
          runbook_url: docs/alerts.md#kueueworkloadwaitslong

      - alert: KueueWorkloadAdmittedNotRunning
        expr: |
          max by (cluster, cluster_queue, namespace, exported_namespace, local_queue, reason) (
            kueue_board_admitted_not_running_workloads{reason=~"PodsUnschedulable|PodsNotCreated"}
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An admitted Workload holds quota, and its Pods cannot run.
          description: >-
            {{ $value }} in LocalQueue {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.local_queue }}
            admitted and not running:
            {{ $labels.reason }}.
          runbook: docs/alerts.md#kueueworkloadadmittednotrunning
          runbook_url: docs/alerts.md#kueueworkloadadmittednotrunning

  - name: kueue-board.queues
    rules:
      - alert: KueueClusterQueueHeadBlocks
        expr: |
          max by (cluster, cluster_queue) (
            kueue_board_head_blocked_workloads_that_fit
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A StrictFIFO queue leaves quota idle behind its first Workload.
          description: >-
            {{ $value }} in ClusterQueue {{ $labels.cluster_queue }} would fit in the free quota, but for the Workload
            in front.
          runbook: docs/alerts.md#kueueclusterqueueheadblocks
          runbook_url: docs/alerts.md#kueueclusterqueueheadblocks

      - alert: KueueClusterQueueInactive
        expr: |
          max by (cluster, cluster_queue) (
            (kueue_board_cluster_queue_active unless kueue_board_cluster_queue_stopped == 1)
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A ClusterQueue cannot admit anything.
          description: ClusterQueue {{ $labels.cluster_queue }} is inactive, and has no stop policy.
          runbook: docs/alerts.md#kueueclusterqueueinactive
          runbook_url: docs/alerts.md#kueueclusterqueueinactive

      - alert: KueueQueueLeftStopped
        expr: |
          max by (cluster, cluster_queue, namespace, exported_namespace, local_queue, reason) (
            kueue_board_pending_workloads{reason=~"LocalQueueStopped|ClusterQueueStopped"}
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 4h
        labels:
          severity: warning
        annotations:
          summary: Workloads have waited in a stopped queue for a long time.
          description: >-
            {{ $value }} in LocalQueue {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.local_queue }}
            cannot start:
            {{ $labels.reason }}.
          runbook: docs/alerts.md#kueuequeueleftstopped
          runbook_url: docs/alerts.md#kueuequeueleftstopped

  - name: kueue-board.setup
    rules:
      - alert: KueueSetupError
        expr: |
          max by (cluster, code) (
            kueue_board_problems{severity="error", code!="KueueNotWorking"}
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          ) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Kueue's set-up has an error that keeps a queue from working.
          description: >-
            {{ $value }} with the problem {{ $labels.code }}
            {{- $objects := printf "group by (object) (kueue_board_problem_object_info{cluster=%q, code=%q})" $labels.cluster $labels.code }}
            {{- range $index, $found := $objects | query | sortByLabel "object" }}{{ if $index }},{{ else }}:{{ end }} {{ $found.Labels.object }}{{ end }}.
            Run kueue-board check.
          runbook: docs/alerts.md#kueuesetuperror
          runbook_url: docs/alerts.md#kueuesetuperror

      # A busy cluster always has a few GPUs free between one Job and the next.
      - alert: KueueGPUsIdleWhileJobsWait
        expr: |
          max by (cluster, flavor, resource) (
            kueue_board_flavor_gpus_idle_while_waiting > kueue_board_flavor_allocatable * 10 / 100
            unless on (cluster, instance) min_over_time(kueue_board_stale[2m]) == 1
          )
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Many of a flavor's GPUs stay idle while Jobs wait for them.
          description: "{{ $value }} of {{ $labels.resource }} in flavor {{ $labels.flavor }} are free, and Jobs wait for them."
          runbook: docs/alerts.md#kueuegpusidlewhilejobswait
          runbook_url: docs/alerts.md#kueuegpusidlewhilejobswait

  - name: kueue-board.service
    rules:
      - alert: KueueBoardDataStale
        expr: |
          min by (cluster) (
            max by (cluster, instance) (kueue_board_stale or kueue_board_source_state{state=~"stale|unavailable|loading"})
          ) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No replica of kueue-board has current data.
          description: Every replica has a source that it cannot read. Tables may be old, and other alerts silent.
          runbook: docs/alerts.md#kueueboarddatastale
          runbook_url: docs/alerts.md#kueueboarddatastale

      - alert: KueueBoardReplicaStale
        expr: |
          avg by (cluster) (
            max by (cluster, instance) (kueue_board_stale or kueue_board_source_state{state=~"stale|unavailable|loading"})
          ) > 0 < 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Some replicas of kueue-board have old data.
          description: >-
            {{ $value | humanizePercentage }} of the replicas have a source that they cannot read
            {{- $pods := printf "group by (pod) (kueue_board_source_state{cluster=%q, state=~'stale|unavailable|loading'} == 1)" $labels.cluster }}
            {{- range $index, $found := $pods | query | sortByLabel "pod" }}{{ if $index }},{{ else }}:{{ end }} {{ $found.Labels.pod }}{{ end }}.
          runbook: docs/alerts.md#kueueboardreplicastale
          runbook_url: docs/alerts.md#kueueboardreplicastale

      - alert: KueueBoardCannotReadWorkloads
        expr: |
          max by (cluster, state) (kueue_board_source_state{source="workloads", state=~"forbidden|absent"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: kueue-board cannot read Workloads.
          description: The source of Workloads is {{ $labels.state }}, so the alerts about them may be silent.
          runbook: docs/alerts.md#kueueboardcannotreadworkloads
          runbook_url: docs/alerts.md#kueueboardcannotreadworkloads

      - alert: KueueBoardHistoryFailing
        expr: |
          max by (cluster) (kueue_board_history_failing) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: kueue-board cannot write its record of past runs.
          description: Usage and the timeline will have a gap unless it is mended. The row history of /v1/status has the cause.
          runbook: docs/alerts.md#kueueboardhistoryfailing
          runbook_url: docs/alerts.md#kueueboardhistoryfailing

      # A cluster is expected if it is a target now, or was scraped in the last six hours.
      - alert: KueueBoardDown
        expr: |
          (
            group by (cluster) (up{job="kueue-board"} or last_over_time(kueue_board_build_info[6h]))
            unless group by (cluster) (kueue_board_build_info)
          )
          or on () absent(kueue_board_build_info)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No replica of kueue-board is scraped.
          description: Prometheus gets no metrics from kueue-board, so its other alerts are silent.
          runbook: docs/alerts.md#kueueboarddown
          runbook_url: docs/alerts.md#kueueboarddown
