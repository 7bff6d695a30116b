# The POISE paper's set-up: DeepLabv3-ResNet-101 learns from equation 4 alone. It needs a GPU.
start: imagenet
network:
  architecture: deeplabv3
  encoder: resnet101.tv_in1k
  size: [256, 256]
segmenter: deeplabv3
parts: {pasted: 0}
views: {rotation_deg: 25, stretch: 0.05, degradation: 1}
loop: {steps: 20000, batch_size: 32, learning_rate: 3.0e-4, weight_decay: 0.05, averaging: 0.998}
