# The shipped weights, first stage: the true silhouettes of rendered walkers, made less alike and less perfect.
network: {channels: [16, 32, 64, 128], embedding: 128, mirror: true}
walks_per_subject: 4
frames_per_walk: 12
views: {rotation: 0.05, erase: 0.15, reshape: 1, roughness: 1}
loop: {steps: 1606, batch_size: 128, optimizer: adamw, learning_rate: 0.003, weight_decay: 0.05, schedule: cosine, averaging: 0.995, validations: 2}
