# A larger network that labels real photos for the shipped one. It needs a GPU.
start: imagenet
network:
  encoder: vit_small_patch14_dinov2.lvd142m
  size: [256, 192]
  widths: [256, 128, 64]
  depth: 2
loop:
  batch_size: 128
  learning_rate: 1.0e-3
  encoder_rate: 0.06
  averaging: 0.995
