# Equation 4 alone, for a starting model that has never seen a whole-body mask. Such a model cannot say who is in
# full view, so nothing is pasted and the run is unchecked. Only the whole-body mask is trained.
segmenter: sam2.1
terms: {segmentation: 1.5, pose: 1, pseudo_labels: 0.3, confidence: 0.8}
parts: {pasted: 0}
losses: {visible: 0, whole: 1, joints: 0, box: 0, presence: 0}
views: {rotation_deg: 10, stretch: 0.05, box_noise: 0.025, box_drift: 0, degradation: 0.7}
frozen_encoder: 0
frozen_statistics: false
held_out: 0
loop: {steps: 1500, batch_size: 32, learning_rate: 8.0e-4, weight_decay: 0.05, validations: 1}
