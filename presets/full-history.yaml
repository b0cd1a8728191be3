# Ablation: no observation is elided. Use it as --config paper --config full-history.
agent:
  history_processors:
    - type: cache_control
  compaction: false
