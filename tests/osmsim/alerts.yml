rule_files: [../../etc/alerts.yml]
tests:
  - name: a standby takes over, and then dies too
    interval: 1m
    input_series:
      - {series: 'up{job="weft",instance="a"}', values: 1x4 0x14}
      - {series: 'weft_subnet_up{job="weft",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="weft",instance="b"}', values: 1x14 0x4}
      - {series: 'weft_subnet_up{job="weft",instance="b"}', values: 0x4 1x9 stale}
    alert_rule_test:
      - {eval_time: 3m, alertname: SubnetDown}
      - {eval_time: 12m, alertname: SubnetDown}
      - eval_time: 18m
        alertname: SubnetDown
        exp_alerts:
          - exp_labels: {job: weft, severity: critical}
            exp_annotations: {summary: No manager has the subnet up.}
