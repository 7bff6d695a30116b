# POISE's Table 3.
series:
  duration: {occluders: [erase], durations: [20, 33, 50, 67, 80], severities: [12]}
gallery: true
