# OR-POSE's source model (equation 1): the first 40 of its 70 epochs of 500 steps. It needs a GPU.
# Only the joints are trained, so the result serves as --pose-model and not as --model.
start: imagenet
network:
  architecture: simple-baseline
  encoder: resnet101.tv_in1k
  size: [256, 256]
views: {occluders: {}, upper_body_box: 0, person_in_front: 0, person_behind: 0, new_background: 0, empty: 0,
        rotation_deg: 35, stretch: 0.15, mirror: 0, degradation: 0.5}
losses: {visible: 0, whole: 0, box: 0, presence: 0, squared_heatmaps: true}
loop:
  steps: 20000
  batch_size: 32
  learning_rate: 1.0e-4
  encoder_rate: 1
  weight_decay: 0
  schedule: steps
