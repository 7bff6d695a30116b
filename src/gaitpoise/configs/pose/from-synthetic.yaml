# For a model that has seen rendered people only, and so has much to learn from real footage. Meant for a GPU.
terms:
  retention: 0
frozen_statistics: false
loop:
  steps: 2000
  batch_size: 32
  learning_rate: 3.0e-4
