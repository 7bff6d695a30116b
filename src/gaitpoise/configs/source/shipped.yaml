# The shipped person network's recipe. It needs a GPU and a `teacher`. The model card lists the sets.
start: random
network:
  encoder: plain
  depth: 4
loop:
  steps: 10000
  batch_size: 640
  optimizer: muon
  learning_rate: 3.0e-3
  encoder_rate: 1
  compile: true
