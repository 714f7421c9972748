# Prometheus alert rules: name this file under `rule_files`, and call the scrape job `sayso`.
groups:
  - name: sayso
    rules:
      - alert: SaysoDown
        expr: up{job="sayso"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Its /health says why."
      - alert: SaysoFailing
        expr: sum by (code) (increase(sayso_errors_total{code=~"internal_error|database_.+|wrong_encryption_key"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Requests fail with {{ $labels.code }}. The log has the cause."
      - alert: SaysoOverloaded
        expr: sum(increase(sayso_errors_total{code="overloaded"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Uploads are being turned away. Add workers or replicas.
      - alert: SaysoQueueFilling
        expr: avg_over_time(sayso_queue_length{queue="recordings"}[10m]) / sayso_queue_places > 0.5
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.instance }} is over half full. Add workers or replicas."
      - alert: SaysoSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(sayso_request_seconds_bucket{route="/verify"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One login in twenty takes over a second, with its upload.
      - alert: SaysoManyLocks
        expr: sum(increase(sayso_locks_total[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Many speakers are being locked out. Look for guessing in the attempts.
      - alert: SaysoReplays
        expr: sum(increase(sayso_verifications_total{reason="replay"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Recordings are being replayed, or a client retries without an Idempotency-Key.
      - alert: SaysoFewAccepts
        expr: >-
          sum(increase(sayso_verifications_total{decision="accept"}[1h]))
          < 0.5 * (sum(increase(sayso_verifications_total[1h])) >= 50)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under half of the attempts are accepted. Check how the audio is recorded.
