# The shipped person network's recipe, from ImageNet weights. It needs a GPU. The model card lists the sets.
start: imagenet
loop:
  steps: 4600
  batch_size: 384
  learning_rate: 2.0e-3
  compile: true
