# POISE's Tables 3 and 4.
series:
  duration: {occluders: [erase], durations: [20, 33, 50, 67, 80], severities: [12]}
  severity: {occluders: [erase], durations: [50], severities: [12, 16, 20, 24, 28]}
gallery: true
