# POISE's Table 4.
series:
  severity: {occluders: [erase], durations: [50], severities: [12, 16, 20, 24, 28]}
gallery: true
