# Large occluders over most of each probe, against a clean gallery.
series:
  hard: {occluders: [legs, pole, large-object, person], durations: [80]}
