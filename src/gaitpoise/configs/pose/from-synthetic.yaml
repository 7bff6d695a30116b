# For a model that has seen rendered people only, and so has much to learn from real footage. Meant for a GPU.
terms:
  retention: 0
source_views: {occluders: {object: 0.8, patch: 0.15}, upper_body_box: 0, person_in_front: 0, visible_box: 0, empty: 0}
student_views: {occluders: {object: 0.6}, degradation: 0.5}
losses: {visible: 1, whole: 1, box: 2, presence: 0.1}
loop:
  steps: 2000
  learning_rate: 3.0e-4
