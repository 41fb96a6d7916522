# Cases for `promtool test rules`, run by test_monitoring.py. Each lists all the alerts that fire.
rule_files: [../../ops/monitoring/alerts.yml]
tests:
  - name: a busy node, an idle one and one with only a stranded backlog are not stalled
    interval: 1m
    input_series:
      - {series: 'rollway_events_queued{instance="busy", topology="web"}', values: 50x20}
      - {series: 'rollway_events_out_total{instance="busy", topology="web"}', values: 0+100x20}
      - {series: 'rollway_sink_events_in_flight{instance="busy", topology="web", sink="a"}', values: 50x20}
      - {series: 'rollway_sink_trouble{instance="busy", topology="web", sink="a"}', values: 0x20}
      - {series: 'rollway_events_queued{instance="idle", topology="web"}', values: 0x20}
      - {series: 'rollway_events_out_total{instance="idle", topology="web"}', values: 7x20}
      - {series: 'rollway_events_queued{instance="stranded", topology="web"}', values: 50x20}
      - {series: 'rollway_events_out_total{instance="stranded", topology="web"}', values: 7x20}
      - {series: 'rollway_sink_events_in_flight{instance="stranded", topology="web", sink="a"}', values: 0x20}
      - {series: 'rollway_sink_trouble{instance="stranded", topology="web", sink="a"}', values: 0x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: []}

  - name: a destination that stops answering stalls delivery, with or without trouble
    interval: 1m
    input_series:
      - {series: 'rollway_events_queued{instance="web-1", topology="web"}', values: 50x20}
      - {series: 'rollway_events_out_total{instance="web-1", topology="web"}', values: 7x20}
      - {series: 'rollway_sink_events_in_flight{instance="web-1", topology="web", sink="a"}', values: 50x20}
      - {series: 'rollway_sink_trouble{instance="web-1", topology="web", sink="a"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="RollwayDeliveryStalled"}', value: 1}]

  - name: a loss fires and then clears, also if it came before the first scrape
    interval: 1m
    input_series:
      - {series: 'rollway_events_dropped_total{instance="web-1", topology="web"}', values: 0 0 3x40}
      - {series: 'rollway_drop_reasons_total{instance="web-2", topology="web", reason="damaged"}', values: 9x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RollwayEventsLost"}', value: 1}
          - {labels: '{alertname="RollwayBacklogDamaged"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: bytes and files that a node finds lost at its first start fire and then clear
    interval: 1m
    input_series:
      - {series: 'rollway_source_lost_bytes_total{instance="web-1", source="in"}', values: 42x40}
      - {series: 'rollway_source_vanished_files_total{instance="web-1", source="in"}', values: 1x40}
      - {series: 'rollway_source_lost_bytes_total{instance="web-2", source="in"}', values: 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: &files
          - {labels: '{alertname="RollwayLogBytesLost"}', value: 1}
          - {labels: '{alertname="RollwayLogFileVanished"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: so do those found after a restart, though the counts are the same as before it
    interval: 1m
    input_series:
      - {series: 'rollway_source_lost_bytes_total{instance="web-1", source="in"}', values: 42x60}
      - {series: 'rollway_source_vanished_files_total{instance="web-1", source="in"}', values: 1x60}
      - {series: 'process_start_time_seconds{instance="web-1"}', values: 1x29 1800x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: *files}
      - {expr: *firing, eval_time: 55m, exp_samples: []}

  - name: only a certificate near its end fires
    interval: 1m
    input_series:
      - {series: 'rollway_source_certificate_expiry_timestamp_seconds{source="in"}', values: 9000000x5}
      - {series: 'rollway_sink_certificate_expiry_timestamp_seconds{sink="out"}', values: 90000x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="RollwayCertificateExpiring"}', value: 1}]
