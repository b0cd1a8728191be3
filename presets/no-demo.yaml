# Ablation: no demonstration. Use it as --config paper --config no-demo.
agent:
  templates:
    demonstrations: []
