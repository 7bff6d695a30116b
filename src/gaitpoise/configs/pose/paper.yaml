# OR-POSE as published: the last 30 of its 70 epochs, from a model trained with `train source --config simple-baseline`.
segmenter: shipped
terms:
  # 1e-5 beside an error that is averaged over 64 x 64 cells. Ours is summed over them.
  prior: 0.041
  style_alignment: 0
  adaptive_occlusion: 0
  retention: 0
pseudo_labels: {confidence: 0.5, least_share: 0, both_ways: false}
source_views: {occluders: {object: 1}, upper_body_box: 0, person_in_front: 0, person_behind: 0, new_background: 0,
               empty: 0, rotation_deg: 35, stretch: 0.15, mirror: 0, degradation: 0.5}
student_views: &augmentation {occluders: {}, rotation_deg: 35, stretch: 0.15, mirror: 0, degradation: 0.5}
teacher_views: *augmentation
losses: {visible: 0, whole: 0, box: 0, presence: 0, squared_heatmaps: true}
frozen_statistics: false
loop:
  steps: 15000
  batch_size: 32
  learning_rate: 1.0e-4
  encoder_rate: 1
  weight_decay: 0
  schedule: steps
  milestones: [0.1667, 0.6667]  # Epochs 45 and 60.
  validations: 30
