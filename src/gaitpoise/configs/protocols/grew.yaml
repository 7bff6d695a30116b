# GREW's rule: one gallery, and probes whose subject is not in it are misses.
name: grew
unmated: miss
gallery: ['01']
probes: {all: ['02']}
