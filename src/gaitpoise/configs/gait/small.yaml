# A sixteenth of the published network's cost, in small batches, for a CPU.
network: {channels: [16, 32, 64, 128], embedding: 128, pooling: power-mean, mirror: true}
walks_per_subject: 4
frames_per_walk: 8
views: {rotation: 0.1, erase: 0.15, roughness: 0.5}
loop: {steps: 2000, batch_size: 32, optimizer: adamw, learning_rate: 0.002, weight_decay: 0.05, schedule: cosine, averaging: 0.99}
