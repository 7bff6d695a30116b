# The shipped weights, second stage: on what our own extraction makes of rendered walkers in poor footage.
network: {channels: [16, 32, 64, 128], embedding: 128, pooling: power-mean, mirror: true}
frozen_stages: 1
walks_per_subject: 4
frames_per_walk: 6
views: {rotation: 0.05, erase: 0.1, reshape: 1, roughness: 0.7, guessed: 0.3}
loop: {steps: 3000, batch_size: 64, optimizer: adamw, learning_rate: 0.002, weight_decay: 0.05, schedule: cosine, averaging: 0.995, validations: 2}
