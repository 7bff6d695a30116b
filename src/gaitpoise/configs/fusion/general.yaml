# A gentle pass over footage of many cameras, for a model that must stay good on all others. Give the sets that it
# was trained on as --labelled.
adapt_pose: false
parts: {filmed: 1, pasted: 3, labelled: 8}
views: {rotation_deg: 25, stretch: 0.05, new_background: 0.2, degradation: 1}
frozen_encoder: 0
held_out: 0.06
loop: {steps: 600, batch_size: 192, learning_rate: 4.0e-5, validations: 1}
