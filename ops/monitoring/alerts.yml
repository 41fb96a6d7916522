# Prometheus alert rules for Rollway. RollwayNodeDown expects the scrape job to be named "rollway".
groups:
  - name: rollway
    rules:
      - alert: RollwayNodeDown
        expr: up{job="rollway"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: "Check that rollwayd runs there, with --admin."

      # A loss that is found as a node starts comes before the first scrape, so it never shows as an increase.
      # That is why the next four also fire for a count above 0 that is new, or whose node has just restarted.
      - alert: RollwayEventsLost
        expr: >-
          increase(rollway_events_dropped_total[15m]) > 0
          or rollway_events_dropped_total > 0 unless rollway_events_dropped_total offset 15m
          or rollway_events_dropped_total > 0 and on (job, instance) changes(process_start_time_seconds[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} on {{ $labels.instance }} has lost events."
          description: "rollway_drop_reasons_total says why."

      - alert: RollwayLogBytesLost
        expr: >-
          increase(rollway_source_lost_bytes_total[15m]) > 0
          or rollway_source_lost_bytes_total > 0 unless rollway_source_lost_bytes_total offset 15m
          or rollway_source_lost_bytes_total > 0 and on (job, instance) changes(process_start_time_seconds[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Logs of {{ $labels.topology }}/{{ $labels.source }} on {{ $labels.instance }} vanished unread."
          description: "Keep rotated files for longer, or use a file channel."

      - alert: RollwayLogFileVanished
        expr: >-
          increase(rollway_source_vanished_files_total[15m]) > 0
          or rollway_source_vanished_files_total > 0 unless rollway_source_vanished_files_total offset 15m
          or rollway_source_vanished_files_total > 0 and on (job, instance) changes(process_start_time_seconds[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A file of {{ $labels.topology }}/{{ $labels.source }} on {{ $labels.instance }} went while it was not watched."
          description: "Its last lines may be lost. Status names it. If it was moved, name the folder in rotated_paths."

      - alert: RollwayBacklogDamaged
        expr: >-
          increase(rollway_drop_reasons_total{reason="damaged"}[15m]) > 0
          or rollway_drop_reasons_total{reason="damaged"} unless rollway_drop_reasons_total{reason="damaged"} offset 15m
          or rollway_drop_reasons_total{reason="damaged"} and on (job, instance) changes(process_start_time_seconds[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} on {{ $labels.instance }} found damage in a backlog."
          description: "The rest is delivered. The node's log names the files; check the disk."

      - alert: RollwayDeliveryStalled
        expr: >-
          rollway_events_queued > 0
          and increase(rollway_events_out_total[5m]) == 0
          and on (instance, topology) rollway_sink_events_in_flight + rollway_sink_trouble > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} on {{ $labels.instance }} holds events and delivers none."
          description: "The sinks in /status say why."

      - alert: RollwayDiskTrouble
        expr: rollway_channel_trouble == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }}/{{ $labels.channel }} on {{ $labels.instance }} cannot use its disk."
          description: "Free space in the data folder. The channel heals by itself."

      - alert: RollwayDeadLettersBlocked
        expr: rollway_dead_letters_trouble == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Dead letters hold up sources on {{ $labels.instance }}."
          description: "Their quota or the disk is full. Replay or discard them with rollwayd dead-letters."

      - alert: RollwayDeadLetters
        expr: rollway_dead_letters > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps {{ $value }} dead letters: {{ $labels.reason }}."
          description: "See rollwayd dead-letters list."

      - alert: RollwaySinkTrouble
        expr: rollway_sink_trouble == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }}/{{ $labels.sink }} on {{ $labels.instance }} cannot deliver."
          description: "/status says why. Another sink of its group may be carrying the load."

      - alert: RollwaySourceTrouble
        expr: rollway_source_trouble == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }}/{{ $labels.source }} on {{ $labels.instance }} has trouble."
          description: "/status says what."

      - alert: RollwayChannelNearlyFull
        expr: rollway_channel_used_bytes / rollway_channel_capacity_bytes > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }}/{{ $labels.channel }} on {{ $labels.instance }} is over 80% full."
          description: "Its sinks are slower than its sources, which slow down when it is full."

      - alert: RollwayFallingBehind
        expr: rollway_source_lag_bytes > 100 * 1024 * 1024 and deriv(rollway_source_lag_bytes[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }}/{{ $labels.source }} on {{ $labels.instance }} falls behind its files."
          description: "They may rotate away before they are read."

      - alert: RollwayBacklogStranded
        expr: rollway_channel_stranded == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No sink reads {{ $labels.topology }}/{{ $labels.channel }} on {{ $labels.instance }}."
          description: "Bring the channel back, or move or discard its backlog with rollwayd queue."

      - alert: RollwayStagedEventsLeft
        expr: rollway_staged_trouble == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds staged events whose sink is gone."
          description: "/status names the sink. Add an s3 or hdfs sink of that name, and it uploads them."

      - alert: RollwayTopologyRejected
        expr: rollway_topology_error == 1 or rollway_config_error == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejected a topology."
          description: "The version before it goes on running, if there was one. /status has the error."

      - alert: RollwayCutOffFromFleet
        expr: rollway_zookeeper_trouble == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach ZooKeeper."
          description: "Events still flow, but rollouts do not reach it."

      - alert: RollwayRefusesOrders
        expr: rollway_fleet_problem == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes no orders, or has seen a forged or replayed record."
          description: "It keeps what it runs. rollwayctl status names the record."

      - alert: RollwayCertificateExpiring
        expr: >-
          (rollway_source_certificate_expiry_timestamp_seconds or rollway_sink_certificate_expiry_timestamp_seconds)
          - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.topology }} on {{ $labels.instance }} expires within 14 days."
          description: "Replace its files. The node takes them up without a restart."
