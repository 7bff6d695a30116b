# A larger network that labels real photos and teaches the shipped one. It needs a GPU.
start: imagenet
network:
  encoder: vit_small_patch14_dinov2.lvd142m
  widths: [256, 128, 64]
  depth: 2
loop:
  batch_size: 384
  learning_rate: 1.5e-3
  encoder_rate: 0.07
  averaging: 0.995
